"""An explanation as the lines that a command prints."""

from otherwise.engine.explanation import Explanation
from otherwise.engine.worlds.glucose.clinic import notes
from otherwise.engine.worlds.glucose.clinic.consensus import spelled
from otherwise.engine.worlds.glucose.episode import GlucoseEpisode


def told(explanation: Explanation) -> list[str]:
    """It says back how the window and the rules were understood."""
    episode, (start, stop), governed = explanation.episode, explanation.window, explanation.answer.governed
    lines, when, units = [explanation.summary or "Nothing changes."], "", ""
    if isinstance(episode, GlucoseEpisode):
        lines += notes.caveats(explanation)
        when = f" ({(stop - start) * episode.step_min} min from {spelled(episode.times[start])})"
        units = " Glucose is in mg/dL, unless a rule says mmol/L."
    figures = f"gain {explanation.gain:.3g}, distance {explanation.distance:.3g}"
    lines.append(f"Steps {start}:{stop}{when}, {figures}.")
    idle = [
        rule for number, rule in enumerate(explanation.question.rules) if governed and number not in governed
    ]
    return lines + [f'The rule "{rule}" never acts here.{units}' for rule in idle]
