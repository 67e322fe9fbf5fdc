"""LLVM intrinsics for raw pointers in kernels.

Passing an array between compiled functions copies seven words, and each index is checked for a negative. The
tree builder passes dozens of arrays per feature and node, so it uses pointers, and passes each tuple of them
by reference.
"""

from collections.abc import Callable
from typing import Any, TypeVar, cast

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.core.typing.templates import AttributeTemplate
from numba.extending import infer_getattr, intrinsic, lower_getattr_generic, models, register_model

T = TypeVar("T")


class _TupleReference(types.Type):  # type: ignore[misc]
    """The address of a named tuple, whose members read like the tuple's."""

    def __init__(self, tuple_type: Any) -> None:
        self.tuple_type = tuple_type
        super().__init__(f"&{tuple_type.instance_class.__name__}")

    @property
    def key(self) -> Any:
        return self.tuple_type


@register_model(_TupleReference)
class _TupleReferenceModel(models.PrimitiveModel):  # type: ignore[misc]
    def __init__(self, manager: Any, reference: _TupleReference) -> None:
        super().__init__(
            manager, reference, manager.lookup(reference.tuple_type).get_value_type().as_pointer()
        )


@infer_getattr
class _MemberType(AttributeTemplate):  # type: ignore[misc]
    key = _TupleReference

    def generic_resolve(self, reference: _TupleReference, name: str) -> Any:
        return reference.tuple_type[reference.tuple_type.fields.index(name)]


@lower_getattr_generic(_TupleReference)  # type: ignore[untyped-decorator]
def _load_member(_context: Any, builder: Any, reference: _TupleReference, address: Any, name: str) -> Any:
    return builder.load(cgutils.gep_inbounds(builder, address, 0, reference.tuple_type.fields.index(name)))


def _define_make_reference(_context: Any, tuple_type: Any) -> Any:
    def generate_ir(_context: Any, builder: Any, _signature: Any, arguments: Any) -> Any:
        return cgutils.alloca_once_value(builder, arguments[0])

    return _TupleReference(tuple_type)(tuple_type), generate_ir


def _define_as_pointers(_context: Any, tuple_type: Any) -> Any:
    members = [types.CPointer(member.dtype) for member in tuple_type]
    result = types.BaseTuple.from_types(members, tuple_type.instance_class)

    def generate_ir(context: Any, builder: Any, _signature: Any, arguments: Any) -> Any:
        arrays = [
            context.make_array(member)(context, builder, builder.extract_value(arguments[0], index))
            for index, member in enumerate(tuple_type)
        ]
        return context.make_tuple(builder, result, [array.data for array in arrays])

    return result(tuple_type), generate_ir


def _define_offset_pointer(_context: Any, pointer: Any, _offset: Any) -> Any:
    def generate_ir(_context: Any, builder: Any, _signature: Any, arguments: Any) -> Any:
        return builder.gep(arguments[0], [arguments[1]])

    return pointer(pointer, types.int64), generate_ir


def _define_load_uint32(_context: Any, pointer: Any, _offset: Any) -> Any:
    def generate_ir(_context: Any, builder: Any, _signature: Any, arguments: Any) -> Any:
        address = builder.bitcast(builder.gep(arguments[0], [arguments[1]]), ir.IntType(32).as_pointer())
        return builder.zext(builder.load(address, align=1), ir.IntType(64))

    return types.int64(pointer, types.int64), generate_ir


def _define_prefetch(_context: Any, pointer: Any, _offset: Any) -> Any:
    def generate_ir(context: Any, builder: Any, _signature: Any, arguments: Any) -> Any:
        address, int32 = builder.gep(arguments[0], [arguments[1]]), ir.IntType(32)
        byte_pointer = ir.IntType(8).as_pointer()
        function_type = ir.FunctionType(ir.VoidType(), [byte_pointer, int32, int32, int32])
        function = builder.module.declare_intrinsic("llvm.prefetch.p0", fnty=function_type)
        # For reading, into every level of the data cache.
        builder.call(function, [builder.bitcast(address, byte_pointer), int32(0), int32(3), int32(1)])
        return context.get_dummy_value()

    return types.void(pointer, types.int64), generate_ir


def _define_call_address(_context: Any, _address: Any, arguments: Any) -> Any:
    def generate_ir(context: Any, builder: Any, _signature: Any, values: Any) -> Any:
        argument_types = [context.get_value_type(member) for member in arguments]
        function = builder.inttoptr(values[0], ir.FunctionType(ir.DoubleType(), argument_types).as_pointer())
        return builder.call(
            function, [builder.extract_value(values[1], index) for index in range(len(argument_types))]
        )

    return types.float64(types.int64, arguments), generate_ir


# A named tuple of contiguous arrays, with each replaced by a pointer to its first entry.
as_pointers = cast(Callable[[T], T], intrinsic(_define_as_pointers))
# A named tuple that is passed as one word. It lasts until the function that calls this returns.
make_reference = cast(Callable[[T], T], intrinsic(_define_make_reference))
# pointer[offset:]
offset_pointer = cast(Callable[[T, int], T], intrinsic(_define_offset_pointer))
# The four bytes from pointer[offset] on, as one number.
load_uint32 = cast(Callable[[Any, int], int], intrinsic(_define_load_uint32))
# Asks for pointer[offset] to be fetched from memory.
prefetch = cast(Callable[[Any, int], None], intrinsic(_define_prefetch))
# The number that the callback at an address returns for a tuple of arguments.
call_address = cast(Callable[[int, tuple[Any, ...]], float], intrinsic(_define_call_address))
