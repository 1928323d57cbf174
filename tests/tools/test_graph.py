"""Diagrams, read back by Graphviz and by an XML parser."""

import re
from pathlib import Path
from xml.etree import ElementTree

import pygraphviz
import pytest

from gndsl_compiler.errors import GndslError
from gndsl_compiler.formats.diagrams import draw_net, draw_target
from gndsl_compiler.formats.diagrams.diagram import ACHIEVED, GREY, LIT, WHITE, Diagram, Edge, Node
from gndsl_compiler.formats.diagrams.mermaid import to_mermaid
from gndsl_compiler.formats.diagrams.picture import to_picture
from gndsl_compiler.model import parse_net
from tests.support.random_nets import random_spec, to_text

SPEC = """net N avoid n > 9
space { a, b: bool; n: int }
goal Both {
  goal 鍵 when a
  goal node when b
  start -> 鍵 & node -> end
}
goal Last when n < 3
event Slip when not a
start -[go]-> Both -> Last -> end
Both -> Slip -> Last
"""
SVG = "{http://www.w3.org/2000/svg}"


def read(text, target="gnet"):
    return pygraphviz.AGraph(string=draw_target(parse_net(text), target, "dot").decode())


def texts(svg):
    return [element.text for element in ElementTree.fromstring(svg).iter(f"{SVG}text")]


def test_the_notation():
    graph = read(SPEC)
    shapes = {node.attr["label"]: node.attr["shape"] for node in graph}
    assert [shapes[label] for label in ("鍵", "Last", "go")] == ["circle", "circle", "box"]
    (cluster,) = graph.subgraphs()
    assert cluster.name.startswith("cluster")
    assert {"Both.鍵", "Both.node"} < set(cluster) and "Last" not in cluster
    assert [node.attr["shape"] for node in cluster].count("diamond") == 2
    assert "dashed" in graph.get_node("Slip").attr["style"]


LISTS = """net N
space { a, b: bool; v: float }
goal A when a
goal B when b after A step v
goal C when b after start reward 2 * v
start -> A
end after A, B
"""


def test_after_lists_are_dashed_and_optional_goals_white():
    graph = read(LISTS)
    dashed = {tuple(edge) for edge in graph.edges() if edge.attr["style"] == "dashed"}
    assert dashed == {("A", "B"), ("start", "C"), ("A", "end"), ("B", "end")}
    assert [node for node in graph if node.attr["fillcolor"] == WHITE.fill] == ["C"]
    assert graph.get_node("B").attr["tooltip"] == "B when b step v"


def test_a_machine_shows_what_a_waiting_step_earns():
    graph = read(LISTS, "qrm")
    loops = {edge.attr["label"] for edge in graph.edges() if edge[0] == edge[1]}
    assert loops == {"not b\\nreward v"}


def test_a_shared_action_adds_no_way():
    goals = "".join(f"goal {name} when a\n" for name in "ABCD")
    flows = "start -[go]-> (A -[on]-> C) | (B -[on]-> D) -> end"
    graph = read(f"net N\nspace {{ a: bool }}\n{goals}{flows}")

    def through_box(name):
        (box,) = graph.successors(name)
        return set(graph.successors(box))

    assert [through_box(name) for name in ("start", "A", "B")] == [{"A", "B"}, {"C"}, {"D"}]


def test_the_machines_show_guards_rewards_and_actions():
    net = parse_net(SPEC + "rewards { step = n }")
    machine = texts(draw_target(net, "qrm"))
    assert {"n < 3", "reward 1", "succeeded", "failed", "each step also pays"} <= {
        *machine,
        *(part for text in machine for part in text.split(" and ")),
    }
    boxes = {n.attr["label"] for n in read(SPEC, "daqn") if n.attr["style"] == "filled"}
    assert boxes - {"start", "succeeded", "failed"} == {"Both.鍵", "Both.node", "Last"}


def test_candidates_are_listed():
    net = parse_net(SPEC + "candidate C[x in 1..20] when n == x prior 0.25")
    assert {"C[1], prior 0.25", "and 5 more"} <= set(texts(draw_target(net, "haigo")))


def test_lighting_goals_changes_only_colours():
    net = parse_net(SPEC)
    plain, lit = draw_net(net), draw_net(net, lit=["Last"], achieved=["Both.鍵", "Last"])
    assert [lit.decode().count(one.fill) for one in (LIT, ACHIEVED)] == [1, 1]
    assert re.sub(b"#[0-9a-f]{6}", b"", plain) == re.sub(b"#[0-9a-f]{6}", b"", lit)
    frames = draw_net(net, "png"), draw_net(net, "png", lit=["Last"])
    header = 24  # a PNG's signature, width and height
    assert frames[0] != frames[1] and frames[0][:header] == frames[1][:header]


def test_text_stays_text():
    label = r'<b>&lt; "q" \N `c` *e* #35;'
    diagram = Diagram(label, [Node("a", label, "box", GREY, label)], [Edge("a", "a", label)])
    assert texts(to_picture(diagram, "svg")) == [label, label]
    written = re.findall(r'"(.*)"', to_mermaid(diagram))
    assert not set('<>&"`*\\') & set("".join(written))
    assert [re.sub(r"#(\d+);", lambda m: chr(int(m[1])), one) for one in written] == [label, label]


def test_a_very_long_name_is_cut_short():
    assert "L" * 59 + "…" in texts(draw_net(parse_net(SPEC.replace("Last", "L" * 20_000))))


def test_random_nets_draw_every_goal():
    for seed in range(25):
        net = parse_net(to_text(random_spec(seed, size=8)))
        drawn = set(texts(draw_net(net)))
        assert {goal.name.rpartition(".")[2] for goal in net.goals} <= drawn


def test_a_huge_picture_is_refused_but_its_text_is_not():
    net = parse_net("net N\nspace { a: bool }\ngoal A when a\nstart -> A * 5001 -> end")
    with pytest.raises(GndslError, match="too large to lay out"):
        draw_net(net)
    assert b"A[5001]" in draw_net(net, "mmd")


@pytest.mark.parametrize(
    ("name", "start"),
    [("a.SVG", b"<?xml"), ("a.png", b"\x89PNG"), ("a.dot", b"digraph"), ("a.mmd", b"flowchart")],
)
def test_the_ending_picks_the_format(gndsl, name, start):
    Path("n.gnet").write_text(SPEC, encoding="utf-8")
    assert gndsl("graph", "n.gnet", "--target", "qrm", "-o", name).exit_code == 0
    assert Path(name).read_bytes().startswith(start)


def test_bad_requests_write_nothing(gndsl):
    Path("n.gnet").write_text(SPEC, encoding="utf-8")
    Path("bad.gnet").write_text("net N\nstart -> Missing")
    assert gndsl("graph", "n.gnet", "-o", "a.jpeg").exit_code == 2
    assert gndsl("graph", "n.gnet", "--format", "dot", "-o", "n.gnet").exit_code == 1
    assert "unknown goal" in gndsl("graph", "bad.gnet", "-o", "a.svg").stderr
    assert sorted(path.name for path in Path().iterdir()) == ["bad.gnet", "n.gnet"]
    assert Path("n.gnet").read_text(encoding="utf-8") == SPEC
