"""Work that needs many renders in a row is not started again for each of them."""

from functools import partial

from support import require


def test_a_long_row_of_renders_is_started_only_a_few_times(project):
    require("helm")
    programs = project.checker().project.programs
    helm, starts = programs.find("helm"), []

    def work(name, renders):
        starts.append(name)
        charts = (f"{{apiVersion: v2, name: {name}, version: 1.0.{number}}}" for number in range(renders))
        return [programs.render(helm, ["./stage"], {"Chart.yaml": chart.encode()}) for chart in charts]

    long, short = programs.side_by_side([partial(work, "long", 16), partial(work, "short", 1)])
    assert (len(long), len(short)) == (16, 1)
    assert starts.count("long") < 16
