"""People as other trackers save them. A person is a table of x, y and score, a row a frame."""

import json

import numpy as np
import pandas as pd

from dementia_lightning.landmarks.detections import POINTS
from tests.landmarks.keypoint_writers import FACE_70, motion

SIZE = (640, 480)


def sided(text):
    return [n.replace("L.", "left_").replace("R.", "right_") for n in text.split()]


# Written out from each tracker's own documentation, so that the readers' tables are checked.
COCO = sided(
    "nose L.eye R.eye L.ear R.ear L.shoulder R.shoulder L.elbow R.elbow L.wrist R.wrist "
    "L.hip R.hip L.knee R.knee L.ankle R.ankle"
)
FEET = sided("L.big_toe L.small_toe L.heel R.big_toe R.small_toe R.heel")
HANDS = [f"{side}_hand_{n}" for side in ("left", "right") for n in range(21)]
BODY_25B = [*COCO, "upper_neck", "head", *FEET]
HALPE = COCO + sided("head upper_neck mid_hip L.big_toe R.big_toe L.small_toe R.small_toe")
HALPE += sided("L.heel R.heel")
BLAZE = sided(
    "nose L.eye_inner L.eye L.eye_outer R.eye_inner R.eye R.eye_outer L.ear R.ear mouth_left "
    "mouth_right L.shoulder R.shoulder L.elbow R.elbow L.wrist R.wrist L.pinky R.pinky L.index "
    "R.index L.thumb R.thumb L.hip R.hip L.knee R.knee L.ankle R.ankle L.heel R.heel "
    "L.foot_index R.foot_index"
)
SKELETONS = {
    "COCO": COCO,
    "BODY_25B": BODY_25B,
    "HALPE_26": HALPE,
    "BlazePose": BLAZE,
    "HALPE_68": HALPE + HANDS,
    "WholeBody": COCO + FEET + FACE_70[:68] + HANDS,
    "BODY_135": BODY_25B + HANDS[1:21] + HANDS[22:] + FACE_70,
    "HALPE_136": HALPE + FACE_70[:68] + HANDS,
}
ELSEWHERE = sorted({name for names in SKELETONS.values() for name in names} - {*POINTS})


def person(frames, **place):
    """`{frame: {joint: (x, y, score)}}` at 25 a second. Each further joint has its own place."""
    others = {name: (200.0 + 3 * n, 400.0, 0.9) for n, name in enumerate(ELSEWHERE)}
    points = motion(np.array(frames) / 25, **place).tolist()
    return {
        frame: others | {name: (*xy, 0.9) for name, xy in zip(POINTS, row, strict=True)}
        for frame, row in zip(frames, points, strict=True)
    }


def in_order(people):
    """`(frame, who, joints)`, with the people of a frame in a changing order."""
    rows = [(f, who, joints) for who, own in enumerate(people) for f, joints in own.items()]
    return sorted(rows, key=lambda row: (row[0], (row[1] + row[0] // 3) % 2))


def by_frame(people):
    frames = {frame: [] for frame in range(min(map(min, people)), max(map(max, people)) + 1)}
    for frame, _, joints in in_order(people):
        frames[frame].append(joints)
    return frames


def flat(joints, names):
    return [value for name in names for value in joints[name]]


def saved(path, content):
    if isinstance(content, pd.DataFrame):
        content.to_csv(path := path.with_suffix(".csv"), index=False)
    else:
        (path := path.with_suffix(".json")).write_text(json.dumps(content))
    return path


def deeplabcut(to, *people):
    columns = pd.MultiIndex.from_product(
        [
            ["DLC_resnet50"],
            [f"ind{n + 1}" for n in range(len(people))],
            COCO,
            ["x", "y", "likelihood"],
        ],
        names=["scorer", "individuals", "bodyparts", "coords"],
    )
    unseen = dict.fromkeys(COCO, (np.nan,) * 3)
    rows = {f: [v for p in people for v in flat(p.get(f, unseen), COCO)] for f in by_frame(people)}
    table = pd.DataFrame(rows.values(), rows, columns)
    (table if people[1:] else table.droplevel(1, axis=1)).to_csv(to.with_suffix(".csv"))
    return to.with_suffix(".csv")


def sleap(to, *people, track="track_{}"):
    header = [f"{name}.{field}" for name in COCO for field in ("x", "y", "score")]
    rows = [[track.format(who), f, 0.9, *flat(j, COCO)] for f, who, j in in_order(people)]
    table = pd.DataFrame(rows, columns=["track", "frame_idx", "instance.score", *header])
    return saved(to, table.sort_values(["track", "frame_idx"]))


def mmpose(to, *people, names=COCO, meta=None):
    def instance(joints):
        points = np.array([joints[name] for name in names])
        scores = points[:, 2].tolist()
        return {"keypoints": points[:, :2].tolist(), "keypoint_scores": scores, "bbox": [[0] * 4]}

    frames = [
        {"frame_id": f, "instances": [*map(instance, j)]} for f, j in by_frame(people).items()
    ]
    about = {"keypoint_id2name": dict(enumerate(names)), "num_keypoints": len(names)}
    return saved(to, {"meta_info": about, "instance_info": frames} if meta else frames)


def alphapose(to, *people, names=HALPE, tracking=False):
    records = [
        {
            "image_id": f"{frame}.jpg",
            "category_id": 1,
            "keypoints": flat(joints, names),
            "score": 2.9,
            "box": [1, 2, 3, 4],
            "idx": who + 1 if tracking else [0.0],
        }
        for frame, who, joints in in_order(people)
    ]
    return saved(to, sorted(records, key=lambda record: record["image_id"]))


def pose2sim(to, *people, names=HALPE):
    to.mkdir()
    lost = {"person_id": [-1], "pose_keypoints_2d": [np.nan] * 3 * len(names)}
    for frame in sorted({frame for own in people for frame in own}):
        listed = [
            lost | ({"pose_keypoints_2d": flat(own[frame], names)} if frame in own else {})
            for own in people
        ]
        saved(to / f"cam01_{frame:06}", {"version": 1.3, "people": listed})
    return to


def landmarks(joints):
    return [
        {"x": x / SIZE[0], "y": y / SIZE[1], "z": -0.2, "visibility": score}
        for x, y, score in map(joints.get, BLAZE)
    ]


def mediapipe_json(to, *people, shape=lambda everyone: everyone):
    frames = [
        {"timestamp_ms": 40 * frame, "pose_landmarks": shape([*map(landmarks, everyone)])}
        for frame, everyone in by_frame(people).items()
    ]
    return saved(to, {"video": {"width": SIZE[0], "height": SIZE[1]}, "frames": frames})


def mediapipe_long(to, *people):
    rows = [
        {"frame": f, "timestamp_ms": 40 * f, "person": who, "landmark_index": n, **point}
        for f, who, joints in in_order(people)
        for n, point in enumerate(landmarks(joints))
    ]
    return saved(to, pd.DataFrame(rows).assign(image_width=SIZE[0], image_height=SIZE[1]))


def mediapipe_wide(own, header="{name}_{field}"):
    rows = [
        {"timestamp_ms": 40 * frame, "width": SIZE[0], "height": SIZE[1]}
        | {
            header.format(name=BLAZE[n].upper(), n=n, m=n + 1, field=field, f=field[0]): value
            for n, point in enumerate(landmarks(joints))
            for field, value in point.items()
        }
        for frame, joints in own.items()
    ]
    return pd.DataFrame(rows)


def plain(own):
    """Our own layout, with frame numbers."""
    header = [f"{name}_{field}" for name in COCO for field in ("x", "y", "confidence")]
    rows = [[frame, *flat(joints, COCO)] for frame, joints in own.items()]
    return pd.DataFrame(rows, columns=["frame", *header])


def wide(header):
    return lambda to, own: saved(to, mediapipe_wide(own, header))


def alone(shape):
    def first(everyone):
        return shape(everyone[0]) if everyone else None

    return lambda to, own: mediapipe_json(to, own, shape=first)


OF_SEVERAL = {
    "DeepLabCut": deeplabcut,
    "SLEAP": sleap,
    "SLEAP, untracked": lambda to, *people: sleap(to, *people, track=""),
    "MMPose inferencer": mmpose,
    "MMPose demo": lambda to, *people: mmpose(to, *people, names=COCO[::-1], meta=True),
    "AlphaPose": alphapose,
    "AlphaPose, tracked": lambda to, *people: alphapose(to, *people, tracking=True),
    "Pose2Sim": pose2sim,
    "MediaPipe tasks": mediapipe_json,
    "MediaPipe, long": mediapipe_long,
}
OF_ONE = {
    **{h: wide(h) for h in ("{name}_{field}", "{f}{m}", "lmk{n}_{field}", "{n}_{name}.{field}")},
    "x first": wide("{field}_PoseLandmark.{name}"),
    "records": lambda to, own: saved(to, mediapipe_wide(own).to_dict("records")),
    "list of points": alone(lambda points: points),
    "points by name": alone(lambda points: dict(zip(BLAZE, points, strict=True))),
    "lists of four": alone(lambda points: [[*point.values()] for point in points]),
    "likelihood": lambda to, own: saved(
        to, plain(own).rename(columns=lambda name: name.replace("confidence", "likelihood"))
    ),
}
