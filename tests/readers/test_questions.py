from streamlit.testing.v1 import AppTest


def page():
    import streamlit as st

    from otherwise.engine import File
    from otherwise.pages.widgets.people import load_asking

    table = b"When;Sugar (mmol/L);Shot\n04/03/2025 08:00;5,5;2\n04/03/2025 08:05;6,5;0\n"
    if recording := load_asking([File("mine.csv", table)], key="upload"):
        st.session_state["episode"] = recording.episode()


def test_columns_and_date_order_are_asked_for_in_turn():
    app = AppTest.from_function(page, default_timeout=60).run()
    next(box for box in app.selectbox if box.label == "Bolus (U)").select("Shot")
    for label in ("Read the table", "4 March 2025"):
        assert "episode" not in app.session_state
        next(button for button in app.button if button.label == label).click().run()
    episode = app.session_state["episode"]
    assert (str(episode.times[0]), episode.bolus_u[0]) == ("2025-03-04T08:00:00", 2)
    assert episode.sensor_mgdl[0] == 5.5 * 18.016
