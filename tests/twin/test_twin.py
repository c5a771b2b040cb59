from contextvars import copy_context
from dataclasses import fields, replace

import numpy as np
import pytest
import torch
from hypothesis import example, given, settings
from hypothesis import strategies as st
from twin_training import GLUCOSE, INSULIN, MORE_INSULIN, effects

from benchmarks.twin_patients import DAY, HOUR, simulate
from otherwise import engine
from otherwise.engine.errors import InputError, Unanswerable
from otherwise.engine.files import ASSETS
from otherwise.engine.question import Edit
from otherwise.engine.workers import keep_to_one_core
from otherwise.engine.worlds.glucose.cohort import cohort
from otherwise.engine.worlds.glucose.gut import digest
from otherwise.engine.worlds.glucose.kernel import advance
from otherwise.engine.worlds.glucose.twin import fit_twin, minimal
from otherwise.engine.worlds.glucose.twin.log import read_log
from otherwise.engine.worlds.glucose.twin.meals import absorb
from otherwise.engine.worlds.glucose.twin.minimal import Make
from otherwise.engine.worlds.glucose.twin.prior import Belief
from otherwise.engine.worlds.glucose.twin.traits import as_traits, at_rest, guts


def rows(episode, chosen, **changes):
    held = {field.name: getattr(episode, field.name) for field in fields(episode)}
    series = {name: value[chosen] for name, value in held.items() if isinstance(value, np.ndarray)}
    return replace(episode, **series | changes)


def blanked(values, start, stop, value=np.nan):
    values = values.copy()
    values[start:stop] = value
    return values


def effect(asked, name="glucose"):
    return asked.counterfactual[name] - asked.original["glucose"]


def true_effect(person, episode, asked):
    changed = asked.counterfactual["actions"][: episode.steps - 1]
    doses = np.append(changed, episode.doses_u_per_min[len(changed) :])
    return (person.glucose_mgdl(doses) - person.glucose_mgdl(episode.doses_u_per_min))[: len(changed) + 1]


def error(found, true):
    return np.linalg.norm(found - true) / np.linalg.norm(true)


def largest_bolus(episode):
    step = int(episode.bolus_u[: -10 * HOUR].argmax())
    return step, step + HOUR


@pytest.fixture(scope="module")
def simulated():
    return simulate(500, messy=False, days=3)


@pytest.fixture(scope="module")
def episode(simulated):
    return simulated[1]


@pytest.fixture(scope="module")
def world(episode):
    return engine.open_world(episode)


@pytest.mark.parametrize("name", cohort())
def test_the_quick_gut_follows_the_exact_one(name):
    served = np.zeros(900)
    served[[10, 130, 500]] = 70, 20, 45
    exact = digest(served, cohort()[name].gut, np.zeros(6))[1::2].reshape(-1, 5).mean(axis=1)
    meals = np.array([[minute, served[minute], 1.0] for minute in np.flatnonzero(served)])
    assert error(absorb(meals, guts(as_traits(cohort()[name].table)), 180, 5), exact) < 0.03


@given(st.sampled_from(list(cohort())), st.floats(0, 0.04))
def test_a_body_rests_on_its_basal(name, basal):
    parameters, states = at_rest(as_traits(cohort()[name].table)[None], basal)
    _, sensed = advance(states, parameters, np.zeros((1, 1201)), np.full((1, 120), basal), 5, 0)
    assert sensed == pytest.approx(cohort()[name].table["Gb"], abs=1e-6)


@settings(max_examples=10, derandomize=True)
@given(st.lists(st.floats(-0.8, 0.8), min_size=len(Make) - 1, max_size=len(Make) - 1))
def test_the_estimator_is_trained_on_the_bodies_that_the_kernel_plays(episode, make):
    log, make, tried = read_log(episode), np.append(make, 0), np.zeros((1, 1, 4, 72))
    parameters, states = minimal.at_rest(minimal.USUAL * np.exp([make, make]), log)
    doses = log.basal_u_per_min + np.outer([0, 1 / 5], np.arange(144) == 0)
    _, sensed = advance(states, parameters, np.zeros((1, 1441)), doses, 5, 0)
    assert sensed[0] == pytest.approx(minimal.USUAL_MGDL, abs=0.5)
    tried[..., INSULIN, :], tried[..., MORE_INSULIN, 24] = log.basal_u_per_min, 1 / 15
    tried *= 1440 / log.daily_insulin_u
    tried[..., GLUCOSE, :] = minimal.USUAL_MGDL
    trained = effects(torch.tensor(make)[None, None], torch.tensor(tried), torch.zeros(1)).ravel()
    assert error(trained.numpy()[1:], (sensed[1] - sensed[0])[2:-1:3]) < 0.04


def test_a_belief_is_updated_as_bayes_says():
    grid = np.linspace(-12, 12, 20001)
    means, spreads = np.array([-1.0, 2.0]), np.array([0.5, 1.5])
    density = (np.exp(-(((grid[:, None] - means) / spreads) ** 2) / 2) / spreads) @ [0.3, 0.7]
    density *= np.exp(-(((2 * grid - 1) / 1.2) ** 2) / 2)
    belief = Belief(np.log([0.3, 0.7]), means[:, None], spreads[:, None, None] ** 2)
    after = belief.given(np.array([[4 / 1.44]]), np.array([-2 * (2 * 3 - 1) / 1.44]), np.array([3.0]))
    assert after.mean[0] == pytest.approx(np.average(grid, weights=density))
    assert after.covariance[0, 0] == pytest.approx(np.cov(grid, aweights=density, ddof=0))


@pytest.mark.parametrize(("messy", "most"), [(False, 0.15), (True, 0.25)])
def test_what_ifs_are_near_the_truth_and_inside_the_band(messy, most):
    errors, inside = [], []
    for seed in range(501, 508):
        person, episode = simulate(seed, messy)
        asked = engine.whatif(episode, (DAY, 4 * DAY), scale_bolus=0.75, after="recorded")
        true = true_effect(person, episode, asked)[DAY : 4 * DAY + 8 * HOUR]
        best, low, high = (
            effect(asked, f"glucose{edge}")[DAY:][: len(true)] for edge in ("", "_low", "_high")
        )
        errors.append(error(best, true))
        inside.append((low <= true) & (true <= high))
    assert np.median(errors) < most
    assert np.mean(inside) > 0.75


def test_unchanged_doses_give_the_recording(world, episode):
    asked = engine.whatif(world)
    for name in ("glucose", "glucose_low", "glucose_high"):
        assert np.array_equal(asked.counterfactual[name][: episode.steps], episode.sensor_mgdl)


def test_a_fit_repeats_and_reports_its_progress(world, episode):
    fractions = []
    twin = fit_twin(episode, fractions.append)
    assert twin.summary() == world.patient.summary()
    assert fractions == sorted(fractions) and 0 < fractions[0] < fractions[-1] == 1


def test_the_fit_is_closer_to_the_truth_than_the_sensor_is(simulated, world):
    person, episode = simulated
    true = person.glucose_mgdl(episode.doses_u_per_min)
    assert error(world.patient.fitted_mgdl, true) < error(episode.sensor_mgdl, true)


def test_a_simulators_true_glucose_is_fitted_in_place_of_its_sensor(simulated):
    person, episode = simulated
    true = person.glucose_mgdl(episode.doses_u_per_min)
    assert error(fit_twin(replace(episode, true_mgdl=true)).fitted_mgdl, true) < 0.01


def test_every_day_of_a_long_recording_is_fitted():
    _, episode = simulate(500, messy=True, days=20)
    misses = (fit_twin(episode).fitted_mgdl - episode.sensor_mgdl).reshape(20, DAY)
    assert np.sqrt(np.mean(misses**2, axis=1)).max() < 17


def test_a_slower_sensor_gives_the_same_what_if(world, episode):
    sums = {name: getattr(episode, name).reshape(-1, 3).sum(axis=1) for name in ("bolus_u", "carbs_g")}
    slow = rows(episode, slice(None, None, 3), step_min=15, **sums)
    found, usual = (effect(engine.whatif(source, scale_bolus=0.75)) for source in (slow, world))
    assert error(found, usual[::3]) < 0.2


def test_long_acting_insulin_stands_in_for_a_pump(world, episode):
    pens = np.zeros(episode.steps)
    pens[22 * HOUR :: DAY] = 24 * episode.basal_u_per_h[0]
    pen = engine.open_world(replace(episode, basal_u_per_h=0 * pens, long_acting_u=pens))
    assert pen.patient.daily_insulin_u == pytest.approx(world.patient.daily_insulin_u)
    found, usual = (effect(engine.whatif(source, scale_bolus=0.75)) for source in (pen, world))
    assert error(pen.patient.fitted_mgdl, world.patient.fitted_mgdl) < 0.001
    assert error(found, usual) < 0.05  # the estimator is told of the pens


def test_another_meal_has_its_true_effect(simulated, world):
    person, episode = simulated
    step, doses = DAY + 15 * HOUR, episode.doses_u_per_min
    meal = Edit(part="meal", start=step, stop=step + 1, value=episode.carbs_g[step] + 30)
    asked = engine.ask(world, engine.Question(kind="whatif", edits=(meal,), after="recorded"))
    fed = replace(person, served_g=person.served_g + 30 * (np.arange(15 * DAY) == 5 * step))
    true = fed.glucose_mgdl(doses) - person.glucose_mgdl(doses)
    assert error(effect(asked), true[: len(effect(asked))]) < 0.3


def test_a_log_with_no_meals_does_not_make_insulin_look_weak(world, episode):
    twin = fit_twin(replace(episode, carbs_g=0 * episode.carbs_g))
    assert twin.sensitivity_mgdl_per_u > world.patient.sensitivity_mgdl_per_u
    assert 0.3 < twin.sensitivity_mgdl_per_u / twin.reference_mgdl_per_u < 1.5


@pytest.mark.parametrize("setting", [None, 150.0])
def test_the_guarded_body_is_as_sensitive_as_the_setting_or_in_a_messy_log_the_rule(episode, setting):
    day = rows(episode, slice(DAY), pump_sensitivity_mgdl_per_u=setting)
    twin = fit_twin(day if setting else replace(day, carbs_g=np.zeros(DAY)))
    for start in range(0, DAY - 8 * HOUR, 31):
        bodies, doses = twin.bodies(start, start + 8 * HOUR), episode.doses_u_per_min[start:][: 8 * HOUR]
        doses = np.array([doses, doses + (np.arange(8 * HOUR) == 0) / 5])
        _, sensed = advance(
            bodies.states[[1, 1]], bodies.parameters[1:2], bodies.appearance[1:2], doses, 5, 0
        )
        assert (sensed[0] - sensed[1]).max() >= (setting or 1800 / twin.daily_insulin_u) - 1e-3


def test_the_guard_takes_the_pumps_sensitivity_at_the_windows_time(episode):
    schedule = np.where(np.arange(DAY) < 6 * HOUR, 200.0, 120.0)
    day = rows(
        episode, slice(DAY), pump_sensitivity_mgdl_per_u=120, scheduled_sensitivity_mgdl_per_u=schedule
    )
    twin = fit_twin(day)
    for start, setting in ((2 * HOUR, 200), (12 * HOUR, 120)):
        bodies, doses = twin.bodies(start, start + 8 * HOUR), day.doses_u_per_min[start:][: 8 * HOUR]
        doses = np.array([doses, doses + (np.arange(8 * HOUR) == 0) / 5])
        _, sensed = advance(
            bodies.states[[1, 1]], bodies.parameters[1:2], bodies.appearance[1:2], doses, 5, 0
        )
        assert (sensed[0] - sensed[1]).max() == pytest.approx(setting)


def test_answers_cause_no_low_in_the_true_person():
    for seed in range(510, 513):
        person, episode = simulate(seed, messy=True, days=2)
        answer = engine.explain(episode, largest_bolus(replace(episode, bolus_u=episode.carbs_g)))
        true = person.glucose_mgdl(episode.doses_u_per_min)[: len(answer.original["glucose"])]
        assert (true + true_effect(person, episode, answer) >= np.minimum(true, 70) - 0.5).all()


def test_no_low_is_invented_where_a_messy_log_has_no_readings(episode):
    gap = blanked(episode.sensor_mgdl, 2 * DAY, None)
    assert (
        fit_twin(replace(episode, sensor_mgdl=gap, carbs_g=0 * episode.carbs_g)).fitted_mgdl[2 * DAY :].min()
        > 70
    )


@pytest.mark.parametrize(
    ("name", "value", "hours", "reason"),
    [
        ("sensor_mgdl", np.nan, (0.25, 1), "gap of 45 min in this window"),
        ("sensor_mgdl", np.nan, (1.5, 4), "the 3 h after it"),
        ("basal_u_per_h", np.nan, (-2, 2), "insulin is not known"),
        ("carbs_g", 0, (-2, 2), "no logged meal"),
    ],
)
def test_a_window_that_cannot_carry_a_what_if_says_why(world, episode, name, value, hours, reason):
    start = DAY + int(episode.carbs_g[DAY : 2 * DAY].argmax())
    first, last = (start + int(HOUR * hour) for hour in hours)
    twin = fit_twin(replace(episode, **{name: blanked(getattr(episode, name), first, last, value)}))
    assert world.patient.obstacle(start, start + HOUR) is None
    assert reason in twin.obstacle(start, start + HOUR)
    assert twin.obstacle(start - DAY, start - DAY + HOUR) is None


def test_readings_that_no_body_could_make_are_a_poor_fit(episode):
    jumping = episode.sensor_mgdl + blanked(np.resize([0, 0, 0, 150, 150, 150], 3 * DAY), 0, 2 * DAY, 0)
    twin = fit_twin(replace(episode, sensor_mgdl=jumping))
    assert "too poorly" in twin.obstacle(2 * DAY + HOUR, 2 * DAY + 2 * HOUR)


def test_a_recording_that_cannot_carry_a_what_if_says_why(episode):
    unknown = np.full(episode.steps, np.nan)
    with pytest.raises(Unanswerable, match="pump's or the pen's file"):
        fit_twin(replace(episode, basal_u_per_h=unknown, bolus_u=unknown))
    with pytest.raises(Unanswerable, match="at least 6 h"):
        fit_twin(rows(episode, slice(3 * HOUR)))
    with pytest.raises(Unanswerable, match="694 days"):
        fit_twin(rows(episode, np.arange(700 * DAY) % DAY))


@settings(max_examples=30)
@example(step_min=1, hours=10, level=45, noise=0, basal=0.02, bolus=0, carbs=50, blank=0, weight=None)
@given(
    step_min=st.sampled_from([1, 3, 5, 7, 10, 15, 30]),
    hours=st.integers(6, 30),
    level=st.sampled_from([45, 120, 390]),
    noise=st.sampled_from([0, 10, 150]),
    basal=st.sampled_from([0, 0.02, 1, 10]),
    bolus=st.sampled_from([0, 0.1, 5, 60]),
    carbs=st.sampled_from([0, 1, 50, 500]),
    blank=st.sampled_from([0, 0.05, 0.5]),
    weight=st.sampled_from([None, 10, 200]),
)
def test_any_log_gives_finite_bodies_or_a_reason(
    episode, step_min, hours, level, noise, basal, bolus, carbs, blank, weight
):
    rng, steps = np.random.default_rng(0), hours * 60 // step_min
    series = {
        "sensor_mgdl": rng.normal(level, noise, steps).clip(20, 600),
        "basal_u_per_h": np.full(steps, float(basal)),
        "bolus_u": bolus * (rng.random(steps) < step_min / 200),
        "carbs_g": carbs * (rng.random(steps) < step_min / 200),
    }
    series = {name: np.where(rng.random(steps) < blank, np.nan, values) for name, values in series.items()}
    try:
        twin = fit_twin(rows(episode, np.zeros(steps, int), step_min=step_min, weight_kg=weight, **series))
    except Unanswerable:
        return
    assert all(np.isfinite(values).all() for values in vars(twin.bodies(steps // 2, 2 * steps)).values())
    assert np.isfinite([twin.rmse_mgdl, twin.sensitivity_mgdl_per_u]).all()


@pytest.mark.parametrize("asked", [{"window": (0, 2000)}, {"rules": "sugar < 5 -> 0"}, {"goal": "fame"}])
def test_a_bad_question_is_refused_before_the_fit(monkeypatch, asked):
    monkeypatch.setattr(
        "otherwise.engine.worlds.glucose.twin.fit_twin", lambda *_: pytest.fail("it was fitted")
    )
    with pytest.raises(InputError):
        engine.explain(engine.load(ASSETS / "samples" / "glucose" / "two-weeks.csv"), **asked)


def test_threads_change_no_answer():
    recording = engine.load(ASSETS / "samples" / "glucose" / "two-weeks.csv").episode()
    episode = rows(recording, slice(5 * DAY))

    def alone():
        keep_to_one_core()
        return engine.explain(episode)

    spread, serial = engine.explain(episode), copy_context().run(alone)
    assert np.array_equal(spread.strip.gains, serial.strip.gains, equal_nan=True)
    assert np.array_equal(spread.counterfactual["glucose_low"], serial.counterfactual["glucose_low"])
