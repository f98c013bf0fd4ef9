"""Pages for what cannot be shown."""

from flask import render_template

from buildimpact.web.problems import Problem


def problem_page(problem: Problem) -> str:
    return render_template("dashboard/error.html", problem=problem)


def nothing_recorded(_error: Exception) -> str:
    return render_template("dashboard/empty.html")


def still_running(_error: Exception) -> tuple[str, int, dict[str, str]]:
    return render_template("dashboard/running.html"), 202, {"Refresh": "1"}
