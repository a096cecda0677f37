"""Suspension by the clock, and taking over from kube-ns-suspender."""
import json
import time
from datetime import datetime

from harness.objects import deployment
from harness.replicas import seconds
from harness.suspension import Sleeper, berth, clock, cron_job, statuses
from harness.wait import until

UP, DOWN = {"api": (2, None)}, {"api": (0, "2")}
OLD = "kube-ns-suspender/"
OLD_FORM = "%d %b %y %H:%M %z"
TOKYO, LIMA = "Asia/Tokyo", "America/Lima"


def sleeper(cluster, name, **annotations):
    cluster.create(deployment(replicas=2, namespace=name))
    return Sleeper(cluster, name, **annotations)


def span(begin, end, zone):
    return f"{clock(begin, zone, '%a %H:%M')}-{clock(end, zone)}"


def test_schedules_and_wakes_by_hand(cluster, replicas):
    daily = sleeper(cluster, "daily", dailySuspendTime=clock(-5, TOKYO, "%I:%M%p"), timezone=TOKYO)
    later = sleeper(cluster, "later", dailySuspendTime=clock(60, LIMA))
    weekly = sleeper(cluster, "weekly", awake=f"{span(-120, -60, LIMA)}, {span(60, 120, LIMA)}")
    broken = [sleeper(cluster, "bad-time", dailySuspendTime="25:61"),
              sleeper(cluster, "bad-zone", dailySuspendTime=clock(-5), timezone="Mars/Olympus"),
              sleeper(cluster, "bad-deadline", dailySuspendTime=clock(-5, LIMA), nextSuspendTime="soon")]
    replicas.start(config={"suspension": {"timezone": LIMA}})
    daily.wait(DOWN)
    weekly.wait(DOWN)
    assert daily.annotation("desiredState") == weekly.annotation("desiredState") == "Suspended"

    before = time.time()
    daily.annotate(desiredState="Running")
    daily.wait(UP)
    deadline = seconds(until(lambda: daily.annotation("nextSuspendTime"), "the deadline"))
    assert before <= deadline - 4 * 3600 <= time.time() + 1
    assert seconds(statuses(cluster)["daily"]["nextSuspendTime"]) == deadline
    daily.annotate(nextSuspendTime=clock(0, form="%Y-%m-%dT%H:%M:%SZ"))
    daily.wait(DOWN)
    assert daily.annotation("nextSuspendTime") is None

    weekly.annotate(awake=span(-60, 60, LIMA))
    weekly.wait(UP)
    assert weekly.annotation("nextSuspendTime") is None
    for each in broken:
        assert " so " in each.event("MalformedAnnotation")
    assert all(each.levels() == UP for each in [later, *broken])


def test_what_fell_due_during_downtime_is_caught_up_and_the_clock_alone_suspends(cluster, replicas):
    night = sleeper(cluster, "night", dailySuspendTime=clock(-600))
    morning = sleeper(cluster, "morning", desiredState="Suspended", awake=span(-60, 600, "UTC"))
    replicas.start()
    morning.wait(DOWN)
    until(lambda: night.annotation("observedState"), "Berth's note")
    assert night.levels() == UP
    replicas.leader().stop()
    for each in night, morning:
        version, state, _, schedule = each.annotation("observedState").split()
        each.annotate(observedState=f"{version} {state} {clock(-700, form='%Y-%m-%dT%H:%M:%SZ')} {schedule}")
    replicas.start()
    night.wait(DOWN)
    morning.wait(UP)

    deadline = seconds(berth(cluster, "resume", "morning", "--for", "1s").stdout.split()[-1])
    morning.wait(DOWN)
    assert time.time() >= deadline
    until(lambda: replicas.writes(name="morning", reason="its deadline has passed"), "the reason")


def test_taking_over_from_kube_ns_suspender(cluster, replicas, tmp_path):
    def left_asleep(name, **annotations):
        cluster.create(deployment(replicas=0, namespace=name, annotations={OLD + "originalReplicas": "2"}),
                       cron_job("report", True, name))
        return Sleeper(cluster, name, OLD, **annotations)

    asleep = left_asleep("asleep", controllerName="kube-ns-suspender", desiredState="Suspended",
                         dailySuspendTime="8:15PM", nextSuspendTime="02 Jan 06 15:04 -0700")
    woken = left_asleep("woken", desiredState="Running", auto_nextSuspendTime=clock(-5, form="%I:%M%p"))
    foreign = left_asleep("foreign", controllerName="another", desiredState="Running")
    overdue = sleeper(cluster, "overdue", prefix=OLD, desiredState="Running",
                      nextSuspendTime=clock(-5, TOKYO, OLD_FORM))
    cluster.create(cron_job("paused", True, "overdue"))
    settings = {"suspension": {"annotationPrefix": OLD, "runningDuration": "2h"}}
    (tmp_path / "berth.json").write_text(json.dumps(settings))
    config = "--config", tmp_path / "berth.json"
    replicas.start(config=settings)
    woken.wait({**UP, "report": (1, None)})
    assert woken.annotation("auto_nextSuspendTime") is None
    overdue.wait({**DOWN, "paused": (0, None)})
    asleep.wait({**DOWN, "report": (0, "true")})

    assert berth(cluster, "resume", "asleep", "overdue", *config).returncode == 0
    asleep.wait({**UP, "report": (1, None)})
    overdue.wait({**UP, "paused": (0, None)})
    deadline = until(lambda: asleep.annotation("nextSuspendTime"), "the deadline")
    assert abs(datetime.strptime(deadline, OLD_FORM).timestamp() - time.time() - 2 * 3600) < 300
    assert foreign.levels() == {**DOWN, "report": (0, None)} and not replicas.writes(namespace="foreign")
    assert 'controllerName is "another"' in berth(cluster, "suspend", "foreign", *config).stderr
    assert "give --config" in berth(cluster, "suspend", "woken").stderr


def test_a_takeover_can_leave_alone_what_has_no_controller_name(cluster, replicas, tmp_path):
    named = sleeper(cluster, "named", prefix=OLD, desiredState="Suspended",
                    controllerName="kube-ns-suspender")
    bare = sleeper(cluster, "bare", prefix=OLD, desiredState="Suspended")
    settings = {"suspension": {"annotationPrefix": OLD, "requireControllerName": True}}
    (tmp_path / "berth.json").write_text(json.dumps(settings))
    replicas.start(config=settings)
    named.wait(DOWN)
    assert bare.levels() == UP and bare.annotation("observedState") is None
    refused = berth(cluster, "suspend", "bare", "--config", tmp_path / "berth.json")
    assert refused.returncode == 2 and f"{OLD}controllerName=kube-ns-suspender" in refused.stderr
    bare.annotate(controllerName="kube-ns-suspender")
    bare.wait(DOWN)
