"""The operating point that `decision` asks for, and its decision curve."""

import numpy as np

from dementia_lightning.evaluation.thresholds import OperatingPoint, benefit_by_risk, net_benefit
from dementia_lightning.reporting import plots
from dementia_lightning.reporting.clinic import operating_point_in_words
from dementia_lightning.reporting.configuration import Configuration
from dementia_lightning.reporting.page import Figure, Section, Table
from dementia_lightning.reporting.results import Group


def decision(group: Group, best: Configuration) -> Section:
    """What the best run's decisions would be worth in a clinic."""
    title, point = "Deciding in a clinic", group.operating_point(best)
    if point is None:
        return Section(title, [])
    reached = {
        "Sensitivity": point.sensitivity,
        "Specificity": point.specificity,
        "Positive predictive value": point.ppv,
        "Negative predictive value": point.npv,
    }
    rows = [{"Measure": name, "Reached": estimate} for name, estimate in reached.items()]
    note = f"Predictive values are at a prevalence of {100 * point.prevalence:.3g}%."
    table = Table("Operating point", rows, note)
    return Section(title, [operating_point_in_words(group, best), table, _curve(best, point)])


def _curve(best: Configuration, point: OperatingPoint) -> Figure:
    prevalence = point.prevalence
    risks = np.linspace(0, min(3 * prevalence, (1 + prevalence) / 2), 61)[1:]
    people = best.units("participant", "external" if point.external else "test")
    rates = point.sensitivity.value, point.specificity.value
    curves = {
        "this operating point": (net_benefit(*rates, prevalence, risks), plots.BLUE),
        "the score as a risk": (benefit_by_risk(people, prevalence, risks), plots.GREEN),
        "refer everyone": (net_benefit(1, 0, prevalence, risks), plots.ORANGE),
        "refer nobody": (0 * risks, plots.SLATE),
    }
    traces = [plots.line(risks, y.round(4), name, colour) for name, (y, colour) in curves.items()]
    layout = plots.axes("Risk from which a clinic would refer", "Net benefit")
    layout["yaxis"]["range"] = [-0.2 * prevalence, 1.05 * prevalence]
    note = "The model helps where its line is above both that of everyone and that of nobody."
    return Figure("Decision curve", traces, layout, note, wide=True)
