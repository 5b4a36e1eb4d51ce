"""How a run's recordings were prepared and its model was trained, in a paper's words.

Each sentence is said only of this package's own classes. A user's own is named and no more.
"""

from collections.abc import Mapping
from typing import Any

from dementia_lightning.reporting.wording import counted, listed
from dementia_lightning.runs.folder import Run

Settings = Mapping[str, Any]

BASELINES = {
    "demographics": "age and sex",
    "covariates": "the covariates",
    "metadata": "recording details",
    "background": "the room",
}
"""What each one sees."""
_VIEWS = {
    "rgb": "the RGB frame",
    "flow_x": "horizontal flow",
    "flow_y": "vertical flow",
    "trajectory": "the plot of the wrists' paths",
    "elbow": "the elbow histogram",
    "expression": "the plot of facial movement",
    "measures": "the summary measures",
    "dynamics": "statistics of how far and how fast each signal moved",
    **BASELINES,
}
_NAMES = {"adam": "Adam", "sgd": "SGD", "ranger": "Ranger", "relu": "ReLU", "vgg16": "VGG16"}
_TRAINED = {
    "last_block": "Each network's last block was trained",
    "head": "The networks were frozen",
    "all": "The networks were trained whole",
}
_MEAN = "A participant's score was the mean over their recordings of the mean {} of the samples"
_DECISIONS = {
    "vote": f"{_MEAN.format('probability')}, and they were called positive if more than half of "
    "their samples scored over 0.5, each recording weighing the same.",
    "mean": f"{_MEAN.format('probability')}, and they were called positive if that was over 0.5.",
    "odds": f"{_MEAN.format('log-odds')}, and they were called positive if that was over 0.",
}


def preparation(run: Run) -> str:
    """From a recording to its samples."""
    stored = run.info.preprocessing
    package, _, extractor = stored.get("extractor", "").rpartition(".")
    arguments = stored.get("arguments", {})
    if not package.startswith("dementia_lightning."):
        return f"Samples were made by our own extractor, {extractor}." * bool(extractor)
    if extractor == "FaceSegments":
        return _faces(arguments)
    if extractor == "SigningClips":
        return _signing(
            arguments, has_video=run.table("recordings")["format"].str.contains("/").any()
        )
    if extractor == "TableFeatures":
        return f"The input was {counted(len(arguments['names']), 'feature')} for each recording."
    return ""


def _faces(arguments: Settings) -> str:
    side = arguments["image_size"]
    picture = "The whole frame was"
    if arguments["crop"] == "face":
        picture = "The participant's face was found with BlazeFace (Bazarevsky et al., 2019), and"
    return (
        f"Following Lee et al. (2024), up to {arguments['segments']} evenly spread segments of 10 "
        f"frames, at 5 frames a second, were taken from each video. {picture} scaled to {side} by "
        f"{side} pixels. Each segment gave one RGB frame and nine fields of TV-L1 optical flow "
        "(Zach et al., 2007)."
    )


def _signing(arguments: Settings, *, has_video: bool) -> str:
    source = "Joints were tracked with BlazePose (Bazarevsky et al., 2020). " * bool(has_video)
    unit = "pixels" if arguments["coordinates"] == "pixels" else "body sizes from the neck"
    seconds = arguments.get("time_axis") or arguments["clip_seconds"]
    return (
        f"{source}Following Liang et al. (2020), each recording's keypoints were cut into clips of "
        f"up to {seconds:g} s, from which the wrists' paths, in {unit}, the elbows' distances from "
        "the neck, and summary measures of movement were taken."
    )


def model(run: Run) -> str:
    """What it is, what it read, how it was trained and how it decides."""
    info = run.info
    if info.members:
        return (
            f"It was the mean of the probabilities of {len(info.members)} models, none of which "
            "was chosen by its result. A participant was called positive if that was over 0.5."
        )
    views = listed([_VIEWS.get(view, f'the view "{view}"') for view in info.reads])
    sentences = [
        f"It was {_architecture(info.settings, info.reads)}.",
        f"It read {views}." * bool(views),
        _training(info.settings),
        _DECISIONS[info.decision],
    ]
    return " ".join(filter(None, sentences))


def _architecture(settings: Settings, reads: list[str]) -> str:
    package, _, kind = str(settings.get("model.class", "")).rpartition(".")
    kind = kind if package.startswith("dementia_lightning") else ""
    backbone = _network(str(settings.get("model.backbone", "")))
    if kind == "MCNN":
        activation = str(settings.get("model.activation", "relu"))
        return (
            f"a multi-stream network (Lee et al., 2024) with a pretrained {backbone} for each "
            f"view, and {_NAMES.get(activation, activation.title())} activations. "
            f"{_TRAINED[settings.get('model.finetune', 'last_block')]}, under a linear layer on "
            "their joined features"
        )
    if kind in ("Linear", "Background"):
        vectors = {"measures", "dynamics", "demographics", "covariates", "metadata"}
        images = f", with images embedded by a frozen {backbone}" * (not vectors >= set(reads))
        return (
            f"ridge regression with a penalty of {settings.get('model.penalty', 1):g} on each "
            f"participant's standardised mean features{images}, calibrated on leave-one-out scores "
            "within the training fold"
        )
    return {
        "VGG16": f"a frozen {_network('vgg16')} under 128 trained units (Liang et al., 2020)",
        "ResNet50": f"a frozen {_network('resnet50')} under a linear layer (Liang et al., 2020)",
        "Shallow": "a network with one layer of 80 units (Liang et al., 2020)",
        "SVM": f"an RBF support vector machine with C = {settings.get('model.cost', 1):g}",
        **dict.fromkeys(("Demographics", "Covariates", "Metadata"), "logistic regression"),
    }.get(kind, f"our own model, {settings['model']}")


def _network(tag: str) -> str:
    name = tag.partition(".")[0]
    if name.startswith("resnet") and name[6:].isdigit():
        return f"ResNet-{name[6:]} (He et al., 2016)"
    return "VGG16 (Simonyan and Zisserman, 2015)" if name == "vgg16" else tag


def _training(settings: Settings) -> str:
    if "optimizer" not in settings:
        return ""
    text = f"It was trained with {_NAMES.get(settings['optimizer'], settings['optimizer'])}"
    if rate := settings.get("optimizer.lr"):
        text += f" at a learning rate of {rate:g}"
    if (epochs := settings.get("trainer.max_epochs", 0)) > 0:
        stops = settings.get("callbacks") == "early_stopping"
        text += f" for {'up to ' * stops}{counted(epochs, 'epoch')}"
        text += ", stopping early on participants set aside from the training fold" * stops
    if size := settings.get("data.batch_size"):
        text += f", in batches of {size}"
    if (most := settings.get("epoch_samples", "all")) != "all":
        text += f". Each epoch drew up to {most} samples of each recording, without replacement"
    extras = {"scheduler": "A {} schedule set the rate.", "augment": "Samples were augmented ({})."}
    used = [
        words.format(settings[k])
        for k, words in extras.items()
        if settings.get(k, "none") != "none"
    ]
    balanced = ["The classes, and the people in each, weighed equally."] * bool(
        settings.get("data.balance")
    )
    return " ".join([f"{text}.", *used, *balanced])
