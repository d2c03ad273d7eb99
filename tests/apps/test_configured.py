import pytest

from podfit.config.loading import load_config
from podfit.model.errors import InputError
from render.rendering import Rendered, place, pod_spec, write_chart
from support import require

CLUSTERS = """\
clusters:
  prod: {paths: [], pools: {graviton: linux/arm64}}
  dev: {paths: [chart/], pools: {general: linux/amd64}}
"""


def test_set_wins_over_the_files_and_keeps_its_types_and_lines(project):
    require("helm")
    write_chart(project)
    project.write("prod.yaml", "image: {tag: file}\nnodeSelector: {gone: file}")
    config = r"""
        helm:
          - chart: chart
            values: [prod.yaml]
            set:
              image.tag: "007"
              nodeSelector.kubernetes\.io/arch: arm64
              nodeSelector.text: "true"
              nodeSelector.switch: yes
              nodeSelector.count: 2
              nodeSelector.list: a,b
              nodeSelector.gone: null
        """
    project.write("podfit.yaml", config)
    rendered = Rendered(project)
    (pod,), (image,) = rendered.pods, rendered.images
    selector = pod_spec(pod)["nodeSelector"]
    expected = {"kubernetes.io/arch": "arm64", "text": "true", "switch": True, "count": 2, "list": "a,b"}
    assert {key: value for key, value in selector.plain().items() if value is not None} == expected
    assert image.text == "registry.example/shop:007"
    assert "podfit.yaml:5" in map(place, image.origins)
    assert list(map(place, selector["kubernetes.io/arch"].origins)) == ["podfit.yaml:6"]


def test_cluster_wins_over_the_paths_that_match(project):
    write_chart(project)
    project.write("podfit.yaml", f"{CLUSTERS}helm: [{{chart: chart, cluster: prod}}, {{chart: chart}}]")
    assert [unit.cluster for unit in Rendered(project).plan.units] == ["prod", "dev"]


@pytest.mark.parametrize(
    ("clusters", "advice"), [(CLUSTERS, 'did you mean "prod"?'), ("", "declare it under `clusters`")]
)
def test_an_unknown_cluster_is_an_error(project, clusters, advice):
    project.write("podfit.yaml", f"helm:\n  - chart: chart\n    cluster: prd\n{clusters}")
    with pytest.raises(InputError) as raised:
        load_config(project.root)
    assert (raised.value.message, raised.value.span.line) == (f'there is no cluster "prd"; {advice}', 3)
