import re
from urllib.parse import urlsplit

from PIL import Image
from playwright.sync_api import expect

from otherwise.engine import explain, fly, load, open_world, reopen
from otherwise.engine.files import ASSETS
from otherwise.engine.readers.agents import save_agent
from otherwise.engine.worlds.lander import words
from otherwise.engine.worlds.lander.pilots import autopilot
from otherwise.engine.worlds.lander.recorder import to_table
from otherwise.engine.worlds.lander.samples import sample_agent


def as_upload(name, text):
    return {"name": name, "mimeType": "text/csv", "buffer": text.encode()}


def flights(page):
    return page.locator(".player").evaluate("root => root.player.reel.arms.map((arm) => arm.poses)")


def test_a_threshold_changes_the_counterfactual_and_not_the_original(studio, page):
    studio.open()
    studio.answers(lambda: studio.upload(as_upload("mine.csv", to_table([fly(autopilot, 5)]))))
    page.get_by_text("Find the window for me").click()
    expect(page.get_by_role("switch", name="Find the window for me")).not_to_be_checked()
    studio.settle()
    original, counterfactual = flights(page)
    expect(page.locator(".key .governed")).to_be_hidden()

    studio.answers(lambda: studio.slider("Threshold").press("End"))
    expect(page.locator(".key .governed")).to_be_visible()
    assert flights(page)[0] == original and flights(page)[1] != counterfactual
    assert urlsplit(page.url).query == "upload=1"

    page.get_by_label("More rules, one a line").last.fill("altitude < 1 -> 0, 0")
    page.keyboard.press("Control+Enter")
    expect(page.get_by_role("alert")).to_contain_text('"altitude" is not a signal')
    expect(studio.original).to_be_visible()
    expect(page.get_by_role("button", name=re.compile(r"^Rule\W"))).to_have_count(2)

    page.get_by_role("button", name="Back to the samples").click()
    expect(page.get_by_role("combobox", name="Sample")).to_be_visible()
    expect(page.get_by_role("button", name=re.compile(r"^Rule\W"))).to_have_count(0)
    studio.upload(as_upload("**empty**.csv", ""))
    expect(page.get_by_role("alert").filter(has_text="**empty**.csv")).to_be_visible()


def test_from_a_minari_dataset_to_a_rescued_crash_playing_beside_the_original(studio, page, minari_zip):
    studio.open()
    studio.answers(lambda: studio.upload(minari_zip))
    expect(studio.original).to_contain_text("lands on the pad")
    page.get_by_test_id("stSidebar").get_by_test_id("stDataFrame").click(position={"x": 120, "y": 78})
    expect(studio.original).to_contain_text("crashes")
    expect(studio.counterfactual).to_contain_text("lands on the pad")
    expect(page.locator(".say.answer")).to_be_visible()
    studio.settle()

    page.get_by_label("Step", exact=True).fill("0")
    before = studio.picture(studio.original), studio.picture(studio.counterfactual)
    page.get_by_role("button", name="Play", exact=True).click()
    expect(page.locator("[name=clock]")).to_have_text(re.compile(r"step \d\d"))
    assert studio.picture(studio.original) != before[0]
    assert studio.picture(studio.counterfactual) != before[1]

    page.get_by_role("button", name="Verify").click()
    expect(page.locator(".say.good")).to_contain_text("stock Gymnasium")
    files = {}
    for button in ("GIF", "Save"):
        with page.expect_download() as download:
            page.get_by_role("button", name=button).click()
        files[button] = download.value.path()
    with Image.open(files["GIF"]) as animation:
        assert animation.n_frames > 30
    saved, sentence = reopen(files["Save"]), studio.sentence.inner_text()
    assert saved.episode.seed == 102
    assert saved.counterfactual["rewards"][-1] == 100

    studio.answers(page.get_by_role("button", name="Back to the samples").click)
    studio.upload(as_upload("saved.json", files["Save"].read_text()))
    expect(studio.sentence).to_have_text(sentence)


def test_an_address_restores_a_question_and_a_talk_returns_to_it(studio, page):
    hosts = set()
    page.on("request", lambda request: hosts.add(urlsplit(request.url).hostname))
    studio.open("?sample=hard-landing&question=own&window=0:70&own_main=-1&threshold=99")
    expect(page.get_by_role("alert")).to_contain_text("where the recording lands on the pad")
    expect(studio.counterfactual).to_contain_text("crashes")
    assert "window=0%3A70" in page.url
    assert "threshold" not in page.url
    own = studio.sentence.inner_text()

    page.get_by_role("button", name="Present").click()
    expect(page.get_by_test_id("stSidebar")).to_be_hidden()
    expect(page.get_by_text("Yours", exact=True)).to_be_visible()
    studio.settle()
    studio.answers(lambda: page.keyboard.press("ArrowRight"))
    expect(studio.original).to_contain_text("crashes")
    expect(page.locator(".transport")).to_be_in_viewport(ratio=0.99)

    page.get_by_role("button", name="Leave").click()
    expect(studio.sentence).to_have_text(own)
    expect(page.get_by_test_id("stSidebar")).to_be_visible()
    assert hosts <= {"127.0.0.1", None}


def test_the_policy_alone_a_thrust_limit_and_a_softer_touchdown_each_change_the_answer(studio, page):
    world = open_world(load(ASSETS / "samples" / "lander" / "hard-landing.csv"))

    def shows(**question):
        expect(studio.sentence).to_have_text(
            words.lines(explain(world, (5, 25), agent=sample_agent("hard-landing"), **question))[0][0]
        )

    studio.open("?sample=hard-landing&window=5:25")
    studio.answers(page.get_by_text("The TD3 policy alone").click)
    shows(policy_only=True)
    page.get_by_text("An action taken away").click()
    studio.answers(lambda: studio.slider("Most main thrust").press("Home"))
    expect(studio.slider("Most main thrust")).to_have_attribute("aria-valuetext", "55%")
    shows(policy_only=True, thrust_limit=0.55)

    studio.answers(lambda: studio.slider("Most main thrust").press("End"))
    page.get_by_text("Another goal").click()
    page.get_by_role("switch", name="A softer touchdown").press("Space")  # a click misses while it unfolds
    expect(page.locator(".say.quiet")).to_contain_text(re.compile(r"speed of 0\.([01]\d|20), against 0\.34"))
    expect(page.get_by_role("radio", name="Rescue")).to_be_checked()


def test_a_click_on_the_frontier_is_in_the_address_and_the_saved_file(studio, page):
    studio.open(
        "?sample=wasteful-hover&window=150:190&after=autopilot&rule=true&threshold=0.01&action=recorded"
    )
    plot = page.locator(".st-key-lander-frontier .plot")
    corner = {"x": 0.9 * plot.bounding_box()["width"], "y": 20}
    studio.answers(lambda: plot.click(position=corner, force=True))
    sentence, chips = studio.sentence.inner_text(), page.locator(".st-key-in-force button").all_inner_texts()
    assert "size=" in page.url and len(chips) == 3
    with page.expect_download() as download:
        page.get_by_role("button", name="Save").click()
    page.reload()
    expect(studio.sentence).to_have_text(sentence)

    studio.open()
    studio.upload(as_upload("saved.json", download.value.path().read_text()))
    expect(studio.sentence).to_have_text(sentence)
    expect(studio.counterfactual).to_contain_text("lands on the pad")
    expect(page.locator(".st-key-in-force button")).to_have_text(chips, use_inner_text=True)


def test_a_whole_talk_works_from_a_keyboard_or_a_clicker(studio, page):
    studio.open("?story=2")
    button, title = page.locator("[name=play]"), page.locator("h1.story")
    expect(page.locator(".luck")).to_be_visible()
    button.focus()
    for key, label in (("Enter", "Pause"), ("Space", "Play"), ("Tab", "Play"), ("b", "Pause"), (".", "Play")):
        page.keyboard.press(key)
        expect(button).to_have_attribute("aria-label", label)
    expect(page.get_by_label("Step", exact=True)).to_be_focused()
    page.keyboard.press("Home")
    page.keyboard.press("ArrowRight")
    expect(page.locator("[name=clock]")).to_have_text("step 1")

    button.click()
    for key, story in (
        ("ArrowRight", "A correction"),
        ("PageDown", "The mended"),
        ("PageUp", "A correction"),
    ):
        page.keyboard.press(key)
        expect(title).to_contain_text(story)
        studio.settle()
    expect(studio.counterfactual).to_contain_text("lands on the pad")
    page.keyboard.press("Escape")
    expect(page.get_by_test_id("stSidebar")).to_be_visible()


def test_an_agent_is_in_force_until_it_is_removed_and_a_stranger_is_refused(studio, page, tmp_path):
    studio.open("?sample=hard-landing&window=20:40")
    expect(page.locator(".say.quiet")).to_contain_text("the agent flies on")
    page.get_by_role("button", name="a hasty pilot").click()
    expect(page).to_have_url(re.compile("agent="))
    page.reload()
    expect(page.locator(".say.quiet")).to_contain_text("follows the recorded path")

    save_agent(sample_agent("ppo-agent"), tmp_path / "mine.safetensors")
    page.locator("details input[type=file]").last.set_input_files(tmp_path / "mine.safetensors")
    expect(page.get_by_role("alert")).to_contain_text("mine.safetensors: did not make this recording")
    expect(studio.original).to_be_visible()


def test_the_home_page_leads_to_the_lander(studio, page):
    page.goto("/")
    pictures = page.locator(".st-key-home img")
    expect(pictures).to_have_count(2)
    for picture in pictures.all():
        expect(picture).not_to_have_js_property("naturalWidth", 0)
    expect(page.get_by_role("link", name="Recover preferences")).to_be_visible()
    studio.settle()
    page.get_by_role("link", name="Lunar Lander").click()
    expect(studio.counterfactual).to_contain_text("lands on the pad")
