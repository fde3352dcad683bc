import pytest

from wayfold.core.habits.window import EVERY_DAY, WEEKDAYS, WEEKENDS, Window
from wayfold.core.habits.wording import describe, spell_window
from wayfold.schemas.habits import HabitWindow

FRIDAY_MIN = 1440  # cycles start on a Thursday


@pytest.mark.parametrize(
    ("window", "words"),
    [
        (Window(24, 23 * 60, 180, EVERY_DAY), "daily 23:00–02:00"),
        (Window(24, 570, 90, WEEKENDS), "weekends around 10:15"),
        (Window(24, 570, 60, 0b0111111), "daily except Sundays around 10:00"),
        (Window(24, 1050, 60, 0b0001010), "Tuesdays and Thursdays around 18:00"),
        (Window(168, FRIDAY_MIN + 1425, 60, EVERY_DAY), "Saturdays around 00:15"),
        (Window(168, FRIDAY_MIN + 1080, 2400, EVERY_DAY), "every week, Friday 18:00 to Sunday 10:00"),
        (Window(336, FRIDAY_MIN + 480, 120, EVERY_DAY), "every other Friday 08:00–10:00"),
        (Window(504, FRIDAY_MIN + 480, 120, EVERY_DAY), "every 3 weeks on Friday 08:00–10:00"),
        (Window(72, 1440 + 450, 60, EVERY_DAY), "every 3 days around 08:00"),
        (Window(12, 480, 120, EVERY_DAY), "every 12 hours, 08:00–10:00 and 20:00–22:00"),
        (Window(53, 100, 180, EVERY_DAY), "every 53 hours, give or take 1.5 h"),
    ],
)
def test_windows_in_words(window, words):
    assert describe(window) == words


def test_windows_as_fields():
    weekdays = ["Monday", "Tuesday", "Wednesday", "Thursday", "Friday"]
    assert spell_window(Window(24, 480, 120, WEEKDAYS)) == HabitWindow(weekdays, "08:00", "10:00", 8, 2)
    assert spell_window(Window(24, 480, 120, WEEKENDS)).phase_hours == 2 * 24 + 8
    assert spell_window(Window(53, 90, 60, EVERY_DAY)) == HabitWindow(None, None, None, 1.5, 1)
