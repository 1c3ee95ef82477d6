"""`muster plan` and the command line. Only the test of a dump needs a cluster."""

import gzip
import itertools
import json
import subprocess

import pytest
import yaml

from sandbox.objects import gang, members, node, nodes, pod, pod_group, priority_class
from support.asking import snapshot
from support.program import EXAMPLES, PROGRAM, bound_by, example, plan, run

SCENE = [*nodes(2, cpu=1), *gang("a", 2), *gang("b", 2)]
CLEAN = yaml.safe_dump_all(SCENE)
AS_LIST = {"apiVersion": "v1", "kind": "List", "items": SCENE}
UNRELATED = "---\napiVersion: v1\nkind: ConfigMap\nmetadata: {name: c}\ndata: {kind: Pod}\n"
OTHER_GROUP = "---\napiVersion: scheduling.run.ai/v2alpha2\nkind: PodGroup\nmetadata: {name: a}\nspec: {minMember: 9}\n"


def plan_text(text, status=0):
    output, errors = run("plan", "-f", "-", "-ojson", stdin=text.encode(), status=status)
    return json.loads(output), errors


def test_one_gang_starts_and_the_other_says_why_it_waits():
    result = plan(SCENE)
    assert sorted(bound_by(result)) == ["a-0", "a-1"]
    assert sorted(bound_by(result).values()) == ["node-0", "node-1"]
    assert result["evictions"] == []
    first, second = result["groups"]
    assert (first["namespace"], first["name"], first["phase"], first["reason"]) == ("default", "a", "Running", "")
    assert (second["reason"], second["bound"]) == ("NotEnoughResources", 0)
    assert "cpu" in second["message"]
    assert [waiting["pod"] for waiting in result["waiting"]] == ["b-0", "b-1"]


def test_the_table_tells_the_same():
    output, _ = run("plan", "-f", "examples/demo")
    assert "default/train-b waits: " in output
    assert output.endswith("Pods: 3 to bind, 0 to evict, 3 waiting.\n")


def test_input_with_no_pod_of_ours_says_so():
    output, _ = run("plan", "-f", "examples/demo", "--scheduler-name", "x", "--scheduler-name=y")
    assert "no Pod has the schedulerName x or y" in output
    output, _ = run(
        "plan", "-f", "examples/demo", "-f", "-", stdin=json.dumps(pod("p", schedulerName="mustr")).encode()
    )
    assert "left out, since their schedulerName is not muster or volcano: 1." in output


SAVED = {
    "crlf": CLEAN.replace("\n", "\r\n").encode(),
    "bare cr": f"# A comment\n{CLEAN}".replace("\n", "\r").encode(),
    "byte-order mark": CLEAN.encode("utf-8-sig"),
    "powershell": CLEAN.replace("\n", "\r\n").encode("utf-16"),
    "utf-16 json": ("\ufeff" + json.dumps(AS_LIST)).encode("utf-16-be"),
    "gzip in two parts": gzip.compress(CLEAN[:99].encode()) + gzip.compress(CLEAN[99:].encode()),
    "lists joined": "".join(yaml.safe_dump({**AS_LIST, "items": part}) for part in (SCENE[:2], SCENE[2:])).encode(),
    "objects joined": "".join(yaml.safe_dump(item) for item in SCENE).encode(),
    "empty documents": f"---\n# nothing\n---\n{CLEAN}---\n{{}}\n---\nnull\n...\n".encode(),
    "unrelated kinds": (CLEAN + UNRELATED + OTHER_GROUP).encode(),
    "bare numbers": CLEAN.replace("'1'", "1.0").replace("'110'", "110").encode(),
    "concatenated json": "".join(json.dumps(item, indent=1) for item in SCENE).encode(),
    "json lines": "\n".join(map(json.dumps, SCENE)).encode(),
    "list": yaml.safe_dump(AS_LIST).encode(),
    "twice": f"{CLEAN}---\n{CLEAN}".encode(),
}


@pytest.mark.parametrize("form", SAVED)
def test_files_as_people_save_them(form, tmp_path):
    (tmp_path / "time.json").write_text(snapshot())
    command = ["plan", "-f", tmp_path / "time.json", "-f", "-", "-o=json"]
    expected, _ = run(*command, stdin=CLEAN.encode())
    assert len(json.loads(expected)["bindings"]) == 2
    assert run(*command, stdin=SAVED[form])[0] == expected


def test_gzip_is_read_whole_or_refused():
    packed = gzip.compress(CLEAN.encode())
    assert "the gzip data is cut short" in run("plan", "-f", "-", stdin=packed[:-12], status=1)[1]
    assert "the gzip data is damaged" in run("plan", "-f", "-", stdin=packed[:-8] + bytes(8), status=1)[1]


@pytest.mark.parametrize(("command", "limit"), [("plan -f", 2), ("simulate --trace", 1)])
def test_a_huge_file_is_refused_unread(tmp_path, command, limit):
    with (tmp_path / "huge").open("w+b") as huge:
        huge.truncate(3 << 30)
        done = subprocess.run([PROGRAM, *command.split(), "-"], stdin=huge, capture_output=True, text=True, check=False)
        assert (done.returncode, huge.tell()) == (1, 0)
    assert f"larger than the limit of {limit} GiB" in done.stderr


def test_a_folder_is_read_by_name_and_to_any_depth(tmp_path):
    (tmp_path / "jobs").mkdir()
    (tmp_path / "jobs/2.YML").write_text(yaml.safe_dump_all(gang("a", 2)))
    (tmp_path / "jobs/1.yaml").write_text(yaml.safe_dump_all(gang("b", 2)))
    bare_nodes = [{"metadata": item["metadata"], "status": item["status"]} for item in nodes(2, cpu=1)]
    (tmp_path / "nodes.json").write_text(json.dumps({"apiVersion": "v1", "kind": "NodeList", "items": bare_nodes}))
    (tmp_path / "README.md").write_text("{ not a manifest")
    (tmp_path / ".1.yaml").write_text("{ an editor's copy")
    (tmp_path / "loop").symlink_to(tmp_path)
    assert sorted(bound_by(json.loads(run("plan", "-f", tmp_path, "-o", "json")[0]))) == ["b-0", "b-1"]


BOMB = "a: &a [x,x,x,x,x,x,x,x,x]\n" + "".join(
    f"{name}: &{name} [{', '.join([f'*{previous}'] * 9)}]\n" for previous, name in itertools.pairwise("abcdefghijkl")
)
BAD = {
    'Pod default/p: spec.containers[0].resources.requests.cpu: unknown suffix in "4x"': pod("p", cpu="4x"),
    "PodGroup default/g: spec.minMember: 1000001 is not a whole number from 0 to 1000000": pod_group("g", 1000001),
    'no PriorityClass is named "gone"': pod("p", priorityClassName="gone"),
    'max-runtime"]: "soon" is not a duration': pod("p", annotations={"muster.scheduler/max-runtime": "soon"}),
    "at most 256 resources": pod("p", resources={f"a/{index}": 1 for index in range(300)}),
    "the limit is 10000": pod("p", tolerations=[{}] * 10001),
    "Pod: metadata.name is missing": {"apiVersion": "v1", "kind": "Pod"},
    "put the name in quotes": "apiVersion: v1\nkind: Node\nmetadata: {name: n}",
    "apiVersion is missing": {"kind": "Pod", "metadata": {"name": "p"}},
    "did you mean PodGroup of scheduling.volcano.sh/v1beta1": {**pod_group("g"), "kind": "Podgroup"},
    "is not a Kubernetes object": "some words",
    '"Pod." is not the name of a kind': {**pod("p"), "kind": "Pod."},
    "line 2, column 1: a tab indents": "a:\n\tb: 1",
    "a Markdown code fence": "```yaml",
    "a no-break space": "a:\u00a01\nb: 2",
    "column": "a: [1\nb: 2",
    "nested": "a: " + "[" * 300 + "]" * 300,
    "alias": BOMB,
}


@pytest.mark.parametrize("message", BAD)
def test_a_bad_document_is_named_and_the_rest_is_planned(message):
    bad = BAD[message] if isinstance(BAD[message], str) else json.dumps(BAD[message])
    result, errors = plan_text(f"{bad}\n---\n{CLEAN}", status=1)
    assert errors.startswith("muster: standard input:")
    assert message in errors
    assert sorted(bound_by(result)) == ["a-0", "a-1"]


def test_a_bound_pod_that_cannot_be_read_whole_still_counts():
    broken = pod("old", nodeName="a", tolerations="all")
    result, _ = plan_text(json.dumps([node("a", cpu=1), broken, pod("new")]), status=1)
    assert [waiting["pod"] for waiting in result["waiting"]] == ["new"]


def test_users_text_cannot_steer_the_terminal():
    name = "a\x1b[2J\nb\u202e"
    scene = json.dumps([node("n"), pod(name), pod("p", group=name), pod("q", cpu=name)]).encode()
    output, errors = run("plan", "-f", "-", stdin=scene, status=1)
    assert not {"\x1b", "\u202e"} & set(output + errors)
    assert errors.count("\n") == 1
    assert name in bound_by(plan(node("n"), pod(name)))


def test_priority_classes_are_resolved_as_the_server_would():
    classes = [priority_class("usual", 10, globalDefault=True), priority_class("low", 5)]
    assert list(bound_by(plan(node("n", cpu=1), pod("a", priorityClassName="low"), pod("b"), classes))) == ["b"]


def test_an_eviction_names_the_gang_that_it_is_for():
    scene = [
        node("n", cpu=1),
        priority_class("high", 9),
        pod("old", nodeName="n"),
        gang("new", 1, priorityClassName="high"),
    ]
    assert plan(scene, flags=["--preemption", "false"])["bindings"] == []
    result = plan(scene, flags=["--preemption"])
    assert [(eviction["pod"], eviction["for"]) for eviction in result["evictions"]] == [("old", "default/new")]
    assert bound_by(result) == {"new-0": "n"}


def test_a_sidecar_and_overhead_are_charged():
    sidecar = {"name": "s", "restartPolicy": "Always", "resources": {"requests": {"cpu": "1"}}}
    scene = gang("g", 1, spec={"minResources": {"cpu": 1}}, initContainers=[sidecar], overhead={"cpu": 1})
    assert plan(node("n", cpu="2999m"), scene)["bindings"] == []
    assert bound_by(plan(node("n", cpu=3), scene)) == {"g-0": "n"}


def test_loose_pods_get_their_group_unless_the_controller_is_off():
    scene = [node("n"), members("g", 2, annotations={"scheduling.volcano.sh/group-min-member": "2"})]
    assert [(group["minMember"], group["bound"]) for group in plan(scene)["groups"]] == [(2, 2)]
    assert plan(scene, flags=["--group-controller=false"])["groups"][0]["reason"] == "PodGroupNotFound"


def test_a_new_job_brings_its_pods_and_a_stored_one_does_not():
    [job] = example("clients/indexed-job")
    assert len(plan(nodes(3, cpu=1), job)["bindings"]) == 3
    assert plan(nodes(2, cpu=1), job)["bindings"] == []
    job["metadata"]["uid"] = "stored"
    assert plan(nodes(3, cpu=1), job)["groups"] == []


def test_a_job_is_planned_on_top_of_a_dump(cluster):
    cluster.create(nodes(4, cpu=1), pod("theirs", schedulerName="default-scheduler", nodeName="node-0"))
    dump = cluster.kubectl("get", "nodes,pods,priorityclasses,podgroups,queues", "-A", "-o", "yaml")
    output, _ = run("plan", "-f", "-", "-f", "examples/clients/indexed-job.yaml", "-o", "json", stdin=dump.encode())
    assert sorted(bound_by(json.loads(output)).values()) == ["node-1", "node-2", "node-3"]


def test_every_example_starts_whole_on_the_demo_nodes():
    paths = [EXAMPLES / "loose-pods.yaml", *EXAMPLES.glob("clients/*"), *EXAMPLES.glob("dialects/*")]
    for path in paths:
        result = json.loads(run("plan", "-f", "examples/demo/nodes.yaml", "-f", path, "-o", "json")[0])
        assert [group["phase"] for group in result["groups"]] == ["Running"], path
        assert result["waiting"] == [], path


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("", "Commands:"),
        ("plna", "did you mean plan?"),
        ("plan", "-f"),
        ("plan -f", "--filename needs a value"),
        ("plan --file x", "unknown flag --file"),
        ("plan -z", "unknown flag -z"),
        ("plan --live=maybe", "--live needs true or false"),
        ("simulate --generate many", '--generate: "many" is not a whole number'),
        ("plan -f - -- -o", 'unexpected argument "-o"'),
        ("plan x.yaml", 'unexpected argument "x.yaml"'),
        ("plan -f - -o yaml", "is not one of table, json"),
        ("plan -f - --premption", "did you mean --preemption?"),
        ("plan -f - --preemption=2", "is neither false nor true"),
        ("plan -f - --reserve-after 5", "--reserve-after: "),
        ("plan -f - --set maxHold=2", "did you mean maxHolds?"),
        ("plan -f - --config a --config b", "only once"),
    ],
)
def test_wrong_usage(arguments, message):
    output, errors = run(*arguments.split(), status=2)
    assert message in errors
    assert output == ""


@pytest.mark.parametrize("flag", ["-f", "--config"])
def test_a_missing_file_is_named(flag):
    assert "nö.yaml: No such file" in run("plan", "-f", "-", flag, "nö.yaml", status=1)[1]


def test_help_and_version():
    assert run("help", "plan") == run("plan", "--help")
    assert "--reserve-after=DURATION" in run("plan", "-h")[0]
    assert run("version")[0].startswith("muster 0.")
