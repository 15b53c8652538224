"""A cloud with its labels."""

from collections.abc import Mapping

from sensor_msgs.msg import PointCloud2, PointField

from rt_seg_ros.core.arrays import Mask
from rt_seg_ros.geometry.clouds import paint
from rt_seg_ros.geometry.painting import USUAL_NAMES
from rt_seg_ros.ros.messages import with_data


def painted_message(
    cloud: PointCloud2, labels: Mask, names: Mapping[int, str] = USUAL_NAMES
) -> PointCloud2:
    data, added = paint(cloud, labels, names)
    fields = [field for field in cloud.fields if field.name not in ("label", "rgb")]
    fields += [PointField(name=name, offset=at, datatype=kind, count=1) for name, at, kind in added]
    painted = PointCloud2(
        header=cloud.header,
        height=cloud.height,
        width=cloud.width,
        fields=fields,
        is_bigendian=cloud.is_bigendian,
        point_step=data.shape[1],
        row_step=data.shape[1] * cloud.width,
        is_dense=cloud.is_dense,
    )
    return with_data(painted, data)
