export default function ({ data, parentElement }) {
  const button = parentElement.querySelector("button");
  button.textContent = data.label;
  button.onclick = () => {
    document.querySelector("iframe.printed")?.remove();
    const frame = Object.assign(document.createElement("iframe"), { className: "printed", srcdoc: data.page });
    frame.style.cssText = "position: fixed; left: -200vw; width: 190mm; height: 270mm";
    frame.onload = () => frame.contentWindow.print();
    document.body.append(frame);
  };
}
