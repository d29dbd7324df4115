import os
import subprocess
import sys

STORY = [
    "GitHub is simulated",
    "FAIL cspdarknet53 cuda",
    "IMPROVED vision_maskrcnn cuda",
    "FLAKY alexnet rocm",
    "check baselines: failure",
    "@bot update-expected",
    "+roi_align,256,1.39,6%,ms",
    "-vision_maskrcnn,pass,30",
    "+vision_maskrcnn,pass,29",
    "check baselines: success",
    "FAIL resnet50 rocm",
    "Measuring again",
    "check baselines: in progress",
    "check baselines: failure",
    "FAIL conv2d",
    "PR.2 🟩··············🟩······················🟥 38.1",
    "FLAKE resnet50 rocm",
    "Pull request #3",
    "hf_T5",
    "Baseline health",
    "resnet50",
]


def test_the_demo_tells_its_story_whatever_the_environment_holds(tmp_path):
    env = os.environ | {"GITHUB_API_URL": "not-a-url", "GITHUB_TOKEN": "mine", "NO_COLOR": "1"}
    command = [sys.executable, "-m", "bot", "demo"]
    done = subprocess.run(command, env=env, cwd=tmp_path, capture_output=True, encoding="utf-8", timeout=120)

    assert (done.returncode, done.stderr, list(tmp_path.iterdir())) == (0, "", [])
    assert "xychart" not in done.stdout
    unread = " ".join(done.stdout.split())
    for words in STORY:
        assert words in unread
        unread = unread.partition(words)[2]
