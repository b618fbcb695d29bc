//! The few messages of `onnx.proto` that an export needs, with their field numbers.

use prost::Message;

pub(super) const FLOAT: i32 = 1;
pub(super) const INT64: i32 = 7;
pub(super) const BOOL: i32 = 9;
pub(super) const DOUBLE: i32 = 11;
/// The type of an attribute that holds one integer.
pub(super) const INT_ATTRIBUTE: i32 = 2;

macro_rules! message {
    ($name:ident { $($field:ident: $kind:ty = ($($encoding:tt)*)),* $(,)? }) => {
        #[derive(Clone, PartialEq, Message)]
        pub(super) struct $name { $(#[prost($($encoding)*)] pub(super) $field: $kind,)* }
    };
}

message!(Model {
    ir_version: i64 = (int64, tag = "1"),
    producer_name: String = (string, tag = "2"),
    graph: Option<Graph> = (message, optional, tag = "7"),
    opset_import: Vec<OperatorSet> = (message, repeated, tag = "8"),
    metadata_props: Vec<Entry> = (message, repeated, tag = "14"),
});
message!(OperatorSet { version: i64 = (int64, tag = "2") });
message!(Entry { key: String = (string, tag = "1"), value: String = (string, tag = "2") });
message!(Graph {
    node: Vec<Node> = (message, repeated, tag = "1"),
    name: String = (string, tag = "2"),
    initializer: Vec<Tensor> = (message, repeated, tag = "5"),
    input: Vec<ValueInfo> = (message, repeated, tag = "11"),
    output: Vec<ValueInfo> = (message, repeated, tag = "12"),
});
message!(Node {
    input: Vec<String> = (string, repeated, tag = "1"),
    output: Vec<String> = (string, repeated, tag = "2"),
    op_type: String = (string, tag = "4"),
    attribute: Vec<Attribute> = (message, repeated, tag = "5"),
});
message!(Attribute {
    name: String = (string, tag = "1"),
    i: Option<i64> = (int64, optional, tag = "3"),
    kind: i32 = (int32, tag = "20"),
});
message!(Tensor {
    dims: Vec<i64> = (int64, repeated, packed = "false", tag = "1"),
    data_type: i32 = (int32, tag = "2"),
    name: String = (string, tag = "8"),
    raw_data: Vec<u8> = (bytes = "vec", tag = "9"),
});
message!(ValueInfo {
    name: String = (string, tag = "1"),
    kind: Option<Type> = (message, optional, tag = "2"),
});
message!(Type {
    tensor_type: Option<TensorType> = (message, optional, tag = "1"),
});
message!(TensorType {
    elem_type: i32 = (int32, tag = "1"),
    shape: Option<Shape> = (message, optional, tag = "2"),
});
message!(Shape {
    dim: Vec<Dimension> = (message, repeated, tag = "1"),
});
message!(Dimension {
    dim_value: Option<i64> = (int64, optional, tag = "1"),
    dim_param: Option<String> = (string, optional, tag = "2"),
});
