"""Tables of features, as their programs write them."""

import numpy as np
import pandas as pd

UNITS = ("01", "06", "12", "45")


def face(seconds=6, fps=10, vigour=1.0, seed=0):
    """Action units and head rotation over time."""
    times = np.arange(round(seconds * fps)) / fps
    phases = np.random.default_rng(seed).uniform(0, 6, 7)
    return times, 1 + vigour / 2 * np.sin(np.outer(times, np.arange(1, 8)) + phases)


def write_openface(path, times, values, failed=(), beside=None):
    """With a space after each comma, and zeros in a failed frame. `beside` sits on the right."""
    header = ["frame", "face_id", "timestamp", "confidence", "success", "pose_Tx", "pose_Ty"]
    header += ["pose_Tz", "pose_Rx", "pose_Ry", "pose_Rz", *(f"AU{n}_r" for n in UNITS), "AU01_c"]
    lines = [", ".join(header)]
    for frame, time in enumerate(times):
        faces = [(-150, values)] + ([] if beside is None else [(200, beside)])
        for face_id, (x, own) in enumerate(faces[:: -1 if frame % 7 else 1]):
            found = [0.98, 1, x, 10, 600, *own[frame], 1] if frame not in failed else [0] * 13
            cells = [frame + 1, face_id, f"{time:.3f}", *(f"{value:.6g}" for value in found)]
            lines.append(", ".join(map(str, cells)))
    path.write_text("\n".join(lines) + "\n")
    return path


def write_pyfeat(path, times, values, fps, failed=(), beside=None):
    """With pandas' index, frame numbers, whole seconds, and empty cells in a failed frame."""
    rows = []
    for frame, time in enumerate(times):
        for x, own in [(100, values)] + ([] if beside is None else [(450, beside)]):
            box = {"FaceRectX": x, "FaceRectY": 80, "FaceRectWidth": 120, "FaceScore": 0.99}
            names = ["Pitch", "Roll", "Yaw", *(f"AU{n}" for n in UNITS)]
            found = box | dict(zip(names, own[frame], strict=True)) | {"anger": 0.1}
            clock = {"frame": round(time * fps), "approx_time": f"00:{int(time + 1e-6):02}"}
            cells = dict.fromkeys(found) if frame in failed else found
            rows.append(cells | {"input": "visit.mp4", **clock, "Identity": "Person_0"})
    pd.DataFrame(rows).to_csv(path)
    return path


def feature_sheet(people=12, seed=0):
    """A manifest whose `smile_0` is higher in MCI."""
    rng, is_case = np.random.default_rng(seed), np.arange(people) % 2
    table = pd.DataFrame(rng.normal(5, 1, (people, 4))).add_prefix("smile_").round(6)
    table["smile_0"] += 6 * is_case
    labels = np.where(is_case, "MCI", "normal")
    return table.assign(participant=[f"P{seed}-{n}" for n in range(people)], label=labels)
