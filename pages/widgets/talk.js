// A clicker sends Page Down and Page Up, which Streamlit's shortcuts do not take beside the arrows.

const BUTTONS = { PageDown: ".st-key-talk-next button", PageUp: ".st-key-talk-back button" };

export default function listen() {
  const press = (event) => {
    if (!(event.key in BUTTONS)) return;
    event.preventDefault();
    document.querySelector(BUTTONS[event.key])?.click();
  };
  document.addEventListener("keydown", press, true);
  return () => document.removeEventListener("keydown", press, true);
}
