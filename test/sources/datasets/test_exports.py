"""Each export is written as its tool's source writes it, and must give the same labels."""

import base64
import json
import shutil

import cv2
import numpy as np
import pytest
from PIL import Image
from pycocotools import mask as coco

from rt_seg_ros.core.errors import RtSegError
from rt_seg_ros.images.files import write_image
from rt_seg_ros.sources.datasets.layouts import is_dataset, open_dataset, open_frames

WIDTH, HEIGHT = 40, 24
IMAGE = np.full((HEIGHT, WIDTH, 3), 90, np.uint8)
BOXES = {"Road": (0, 12, 40, 24), "cone": (4, 8, 10, 16), "Traffic Light": (30, 0, 34, 6)}


def painted(values, undrawn):
    mask = np.full((HEIGHT, WIDTH), undrawn, np.uint8)
    for value, (left, top, right, bottom) in zip(values, BOXES.values(), strict=True):
        mask[top:bottom, left:right] = value
    return mask


def write_json(path, document, encoding="utf-8"):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(json.dumps(document), encoding)


def polygon(left, top, right, bottom):
    return [[left, top, right, top, right, bottom, left, bottom]]


def _filled(left, top, right, bottom):
    mask = np.zeros((HEIGHT, WIDTH), np.uint8, order="F")
    mask[top:bottom, left:right] = 1
    return mask


def run_lengths(*box):
    edges = np.flatnonzero(np.diff(_filled(*box).ravel("F"), prepend=0))
    counts = np.diff([0, *edges, WIDTH * HEIGHT]).tolist()
    return {"size": [HEIGHT, WIDTH], "counts": counts}


def packed_run_lengths(*box):
    return {"size": [HEIGHT, WIDTH], "counts": coco.encode(_filled(*box))["counts"].decode()}


def coco_document(file_names, shape=polygon, first_id=1, more_categories=()):
    images = [
        {"id": n, "file_name": name, "width": WIDTH, "height": HEIGHT}
        for n, name in enumerate(file_names)
    ]
    annotations = [
        {"image_id": image["id"], "category_id": n, "segmentation": shape(*box)}
        for image in images
        for n, box in enumerate(BOXES.values(), first_id)
    ]
    categories = [
        {"id": n, "name": name, "supercategory": "cone"} for n, name in enumerate(BOXES, first_id)
    ]
    return {
        "images": images,
        "categories": [*more_categories, *categories],
        "annotations": annotations,
    }


def cvat_masks(root):
    colors = np.uint8([[0, 0, 0], [9, 9, 9], [250, 50, 83], [52, 209, 183]])
    names = zip(["background", *BOXES], colors, strict=True)
    lines = [f"{name}:{','.join(map(str, color))}::" for name, color in names]
    (root / "labelmap.txt").write_text("\r\n".join(["# label:color_rgb:parts:actions", *lines]))
    (root / "ImageSets/Segmentation").mkdir(parents=True)
    (root / "ImageSets/Segmentation/default.txt").write_text("cam/f.0\ncam/f.1\n")
    for n in range(2):
        write_image(root / f"JPEGImages/cam/f.{n}.jpg", IMAGE)
        write_image(root / f"SegmentationClass/cam/f.{n}.png", colors[painted([1, 2, 3], 0)])
        write_image(root / f"SegmentationObject/cam/f.{n}.png", IMAGE)


def cvat_coco(root, shape=run_lengths, **options):
    for n in range(2):
        write_image(root / f"images/default/{n}.png", IMAGE)
    document = coco_document(["0.png", "1.png"], shape, **options)
    write_json(root / "annotations/instances_default.json", document)


def label_studio(root):
    for n in range(2):
        write_image(root / f"images/8c1f-{n}.jpg", IMAGE)
    names = ["images\\8c1f-0.jpg", "/data/upload/1/8c1f-1.jpg"]
    write_json(root / "result.json", coco_document(names, first_id=0), "utf-16")


def roboflow_coco(root):
    parent = {"id": 0, "name": "cone", "supercategory": "none"}
    for split, count in (("train", 3), ("valid", 2), ("test", 1)):
        names = [f"{n}_jpg.rf.ab12.jpg" for n in range(count)]
        for name in names:
            write_image(root / split / name, IMAGE)
        document = coco_document(names, packed_run_lengths, more_categories=[parent])
        write_json(root / split / "_annotations.coco.json", document)


def roboflow_masks(root, table="Pixel Value, Class\n0, background\n1, Road\n2, cone\n3, {}"):
    for split, count in (("train", 3), ("valid", 2)):
        for n in range(count):
            write_image(root / split / f"{n}_jpg.rf.ab12.jpg", IMAGE)
            write_image(root / split / f"{n}_jpg.rf.ab12_mask.png", painted([1, 2, 3], 0))
        (root / split / "_classes.csv").write_text(table.format("traffic-light"))


def roboflow_masks_from_a_spreadsheet(root):
    roboflow_masks(root, "\ufeffPixel Value;Class\r\n0;background\r\n1;Road\r\n2;cone\r\n3;{}\r\n;")


def png_text(image):
    return base64.b64encode(cv2.imencode(".png", image)[1]).decode()


def labelme(root):
    road = {"shape_type": "polygon", "points": [[0, 12], [39, 12], [39, 23], [0, 23]]}
    cone = {"shape_type": "rectangle", "points": [[9, 15], [4, 8]]}
    light = {
        "shape_type": "mask",
        "points": [[30, 0], [33, 5]],
        "mask": png_text(np.ones((6, 4), np.uint8)),
    }
    shapes = [each | {"label": name} for each, name in zip((road, cone, light), BOXES, strict=True)]
    common = {"shapes": shapes, "imageWidth": WIDTH, "imageHeight": HEIGHT}
    write_image(root / "photos/a.jpg", IMAGE)
    write_json(root / "json/a.json", common | {"imagePath": "..\\photos\\a.jpg", "imageData": None})
    write_json(root / "json/b.json", common | {"imagePath": "b.png", "imageData": png_text(IMAGE)})


def loaded(root, split="val"):
    return open_dataset(root, split, whole=True).load()


@pytest.mark.parametrize("export", [cvat_coco, label_studio, roboflow_coco, labelme])
def test_without_a_background_class_undrawn_pixels_are_unlabelled(export, tmp_path):
    export(tmp_path)
    frames = loaded(tmp_path)
    ids = {each.name: each.id for each in frames.classes}
    assert ids == {"road": 0, "traffic_light": 6, "cone": 19}
    np.testing.assert_array_equal(list(frames.labels), [painted([0, 19, 6], 255)] * 2)
    np.testing.assert_array_equal(list(frames.images), [IMAGE] * 2)


def coco_with_background(root):
    cvat_coco(root, more_categories=[{"id": 9, "name": "Background"}])


def labelme_with_background(root):
    labelme(root)
    (root / "labels.txt").write_text("__ignore__\n_background_\n")


@pytest.mark.parametrize(
    "export",
    [
        cvat_masks,
        roboflow_masks,
        roboflow_masks_from_a_spreadsheet,
        coco_with_background,
        labelme_with_background,
    ],
)
def test_a_background_class_takes_the_undrawn_pixels(export, tmp_path):
    (tmp_path / "unzipped").mkdir()
    export(tmp_path / "unzipped")
    frames = loaded(tmp_path)
    ids = {each.name: each.id for each in frames.classes}
    assert ids == {"road": 0, "traffic_light": 6, "background": 19, "cone": 20}
    np.testing.assert_array_equal(list(frames.labels), [painted([0, 20, 6], 19)] * 2)


def test_an_exports_own_splits_are_kept(tmp_path):
    roboflow_coco(tmp_path)
    counts = [open_dataset(tmp_path, split).count for split in ("train", "val", "valid", "test")]
    assert counts == [3, 2, 2, 1]


def test_a_class_file_beside_an_export_gives_the_ids_and_the_credit(tmp_path):
    cvat_coco(tmp_path)
    listing = "classes: [cone, traffic_light, road, background]\ncredit: Farm 7, CC BY 4.0"
    (tmp_path / "classes.yaml").write_text(listing)
    np.testing.assert_array_equal(loaded(tmp_path).labels[0], painted([2, 0, 1], 3))
    assert open_dataset(tmp_path, "val").credit == "Farm 7, CC BY 4.0"


def test_roboflows_licence_is_the_credit(tmp_path):
    roboflow_masks(tmp_path)
    (tmp_path / "README.dataset.txt").write_text("# Cones > v1\n\nLicense: CC BY 4.0\n\nMore.")
    assert open_dataset(tmp_path, "val").credit == "Cones > v1; License: CC BY 4.0"


def edit_coco(root, change):
    path = root / "annotations/instances_default.json"
    document = json.loads(path.read_text())
    change(document)
    write_json(path, document)


def test_a_later_coco_shape_lies_on_top_but_hides_none_wholly(tmp_path):
    cvat_coco(tmp_path, polygon)
    sky = {"image_id": 0, "category_id": 7, "segmentation": polygon(0, 0, 40, 10)}
    edit_coco(tmp_path, lambda each: each["categories"].append({"id": 7, "name": "sky"}))
    edit_coco(tmp_path, lambda each: each["annotations"].append(sky))
    label = loaded(tmp_path).labels[0]
    assert (label[9, 5], label[11, 5], label[2, 31]) == (10, 19, 6)


def test_an_image_with_nothing_drawn_is_packed_but_not_trained_on(tmp_path):
    cvat_coco(tmp_path)
    edit_coco(tmp_path, lambda each: each.update(annotations=each["annotations"][:3]))
    assert len(loaded(tmp_path).images) == 1
    _, (_, undrawn) = open_dataset(tmp_path, "val", whole=True).pairs()
    assert (undrawn == 255).all()


@pytest.mark.parametrize(
    ("fault", "message"),
    [
        ({"category_id": 44}, "category_id 44, which is not listed"),
        ({"segmentation": [[0, 0, 1e9, 0, 5, 5]]}, "far outside"),
        ({"segmentation": {"size": [HEIGHT, WIDTH], "counts": [5, 5]}}, "do not add up"),
        ({"segmentation": {"size": [99999, 99999], "counts": "0"}}, "size is"),
        ({"segmentation": "road"}, "the label of 0.png in .* cannot be read"),
    ],
)
def test_a_faulty_annotation_is_named(fault, message, tmp_path):
    cvat_coco(tmp_path)
    edit_coco(tmp_path, lambda each: each["annotations"][0].update(fault))
    with pytest.raises(RtSegError, match=message):
        loaded(tmp_path)


def cut_off(path):
    path.write_bytes(path.read_bytes()[:200])


@pytest.mark.parametrize(
    ("export", "spoil", "message"),
    [
        (cvat_masks, lambda root: shutil.rmtree(root / "JPEGImages"), "but no images"),
        (cvat_masks, cvat_coco, "holds both CVAT's segmentation masks and COCO JSON"),
        (
            cvat_masks,
            lambda root: (root / "labelmap.txt").write_text("a:1,2,3::\nb:1,2,3::"),
            "a and b have one colour",
        ),
        (cvat_coco, lambda root: (root / "images/default/1.png").unlink(), "1.png .* no partner"),
        (lambda root: cvat_coco(root, lambda *_: []), print, "neither outlines nor boxes"),
        (label_studio, lambda root: cut_off(root / "result.json"), "result.json cannot be read"),
        (labelme, lambda root: cut_off(root / "json/b.json"), "b.json cannot be read"),
    ],
)
def test_an_incomplete_export_is_refused(export, spoil, message, tmp_path):
    export(tmp_path)
    spoil(tmp_path)
    with pytest.raises(RtSegError, match=message):
        loaded(tmp_path)


def test_images_beside_other_json_are_no_data_set(tmp_path):
    write_image(tmp_path / "a.png", IMAGE)
    write_json(tmp_path / "a.json", {"exposure": 3, "file_name": "a.png"})
    assert not is_dataset(tmp_path)


@pytest.mark.parametrize(("export", "count"), [(roboflow_masks, 3), (label_studio, 3)])
def test_frames_to_pick_from_are_no_masks_and_need_no_label(export, count, tmp_path):
    export(tmp_path)
    write_image(tmp_path / "images/new.png", IMAGE)
    np.testing.assert_array_equal([frame.rgb for frame in open_frames(tmp_path)], [IMAGE] * count)


def test_polygons_of_one_class_load_with_the_rest_unlabelled(tmp_path):
    cvat_coco(tmp_path, polygon)
    cones = {"categories": slice(1, 2), "annotations": slice(1, None, 3)}
    edit_coco(tmp_path, lambda each: each.update({key: each[key][cones[key]] for key in cones}))
    frames = loaded(tmp_path)
    assert [(each.id, each.name) for each in frames.classes] == [(19, "cone")]
    np.testing.assert_array_equal(frames.labels[0], painted([255, 19, 255], 255))


def test_a_background_that_holds_only_slivers_is_no_class(tmp_path):
    cvat_masks(tmp_path)
    for n in range(2):
        colors = np.full((HEIGHT, WIDTH, 3), (250, 50, 83), np.uint8)
        colors[0, :2] = 0
        write_image(tmp_path / f"SegmentationClass/cam/f.{n}.png", colors)
    frames = loaded(tmp_path)
    assert {each.name: each.id for each in frames.classes} == {
        "road": 0,
        "traffic_light": 6,
        "cone": 19,
    }
    assert frames.labels[0][0, :3].tolist() == [255, 255, 19]


def test_frames_without_a_subset_are_trained_on_and_others_are_named(tmp_path, caplog):
    for subset in ("Train", "Validation", "default", "night shift", "Test"):
        write_image(tmp_path / f"images/{subset}/0.png", IMAGE)
        write_json(tmp_path / f"annotations/instances_{subset}.json", coco_document(["0.png"]))
    write_json(tmp_path / "annotations/more.json", coco_document(["1.png"]))
    caplog.set_level("INFO", "rt_seg_ros")
    assert open_dataset(tmp_path, "train").names == ["Train/0", "default/0"]
    assert "other subsets: 1 in Test, 1 in night shift" in caplog.text
    assert "more.json" in caplog.text
    assert open_dataset(tmp_path, "night shift", whole=True).count == 1


@pytest.mark.parametrize(
    "name", ["../p.png", "..\\p.png", "{}/p.png", "images/../../p.png", "..%2Fp.png"]
)
def test_a_coco_export_names_no_image_outside_it(name, tmp_path):
    write_image(tmp_path / "p.png", IMAGE)
    write_image(tmp_path / "export/images/0.png", IMAGE)
    document = coco_document(["0.png", name.format(tmp_path)])
    write_json(tmp_path / "export/result.json", document)
    with pytest.raises(RtSegError, match="no partner" if "%" in name else "outside the export"):
        loaded(tmp_path / "export")


def test_labelme_reads_a_neighbouring_folder_and_says_so_but_no_other(tmp_path, caplog):
    labelme(tmp_path)
    caplog.set_level("INFO", "rt_seg_ros")
    assert len(loaded(tmp_path / "json").images) == 2
    assert f"Reading images from {tmp_path / 'photos'}" in caplog.text
    far = json.loads((tmp_path / "json/a.json").read_text())
    for name in (str(tmp_path / "photos/a.jpg"), "../../../photos/a.jpg"):
        write_json(tmp_path / "x/y/z/a.json", far | {"imagePath": name})
        with pytest.raises(RtSegError, match="outside the export"):
            loaded(tmp_path / "x/y/z")


def labelme_without_sizes(root):
    labelme_with_background(root)
    for path in root.glob("json/*.json"):
        document = json.loads(path.read_text())
        write_json(path, {key: document[key] for key in ("shapes", "imagePath", "imageData")})


def save_indices(path, values):
    path.parent.mkdir(parents=True, exist_ok=True)
    picture = Image.fromarray(values)
    picture.putpalette([0, 0, 0, 128, 0, 0, 0, 128, 0, 128, 128, 0])
    picture.save(path)


def labelme_as_early_voc(root):
    (root / "class_names.txt").write_text("\n".join(["_background_", *BOXES]))
    (root / "SegmentationClass").mkdir()
    for n in range(2):
        write_image(root / f"JPEGImages/{n}.jpg", IMAGE)
        np.save(root / f"SegmentationClass/{n}.npy", painted([1, 2, 3], 0))
        save_indices(root / f"SegmentationClassPNG/{n}.png", painted([1, 2, 3], 0))


def labelme_in_folders(root):
    for n, step in enumerate((1, -1)):
        write_image(root / f"{n}_json/img.png", IMAGE)
        save_indices(root / f"{n}_json/label.png", painted([1, 2, 3][::step], 0))
        (root / f"{n}_json/label_names.txt").write_text(
            "\n".join(["_background_", *[*BOXES][::step]])
        )


@pytest.mark.parametrize(
    "export", [labelme_without_sizes, labelme_as_early_voc, labelme_in_folders]
)
def test_older_layouts_give_the_same_labels(export, tmp_path):
    export(tmp_path)
    np.testing.assert_array_equal(list(loaded(tmp_path).labels), [painted([0, 20, 6], 19)] * 2)


def save_turned(path, orientation=6):
    """A photo that is IMAGE once it is upright."""
    path.parent.mkdir(parents=True, exist_ok=True)
    exif = Image.Exif()
    exif[0x0112] = orientation
    Image.fromarray(np.rot90(IMAGE) if orientation > 4 else IMAGE).save(path, exif=exif)


def test_label_studios_shapes_on_a_turned_photo_are_shares_of_the_upright_one(tmp_path):
    def stretched(*box):
        return polygon(*(np.multiply(box, [HEIGHT / WIDTH, WIDTH / HEIGHT] * 2).tolist()))

    save_turned(tmp_path / "images/0.jpg")
    document = coco_document(["images/0.jpg"], stretched)
    document["images"][0].update(width=HEIGHT, height=WIDTH)
    write_json(tmp_path / "result.json", document)
    np.testing.assert_array_equal(loaded(tmp_path).labels[0], painted([0, 19, 6], 255))
    (tmp_path / "result.json").rename(tmp_path / "another_tools.json")
    with pytest.raises(RtSegError, match="EXIF rotation"):
        loaded(tmp_path)


def test_a_mask_of_a_turned_photo_may_be_upright_or_as_stored(tmp_path, caplog):
    (tmp_path / "classes.yaml").write_text("classes: [a, b, c, d]")
    mask = painted([1, 2, 3], 0)
    for n, (orientation, saved) in enumerate([(6, mask), (6, np.rot90(mask)), (3, mask)]):
        save_turned(tmp_path / f"images/{n}.jpg", orientation)
        write_image(tmp_path / f"masks/{n}.png", np.ascontiguousarray(saved))
    np.testing.assert_array_equal(list(loaded(tmp_path).labels), [mask] * 3)
    assert "2.jpg has an EXIF rotation that keeps its shape" in caplog.text
