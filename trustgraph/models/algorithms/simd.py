"""SIMD addition to one row of a matrix. Numba vectorizes loops, but not a few adjacent statements."""

from typing import Any

from llvmlite import ir
from numba import types
from numba.extending import intrinsic


def _define_add_to_row(_typing_context: Any, matrix_type: Any, row_type: Any, terms_type: Any) -> Any:
    if (matrix_type.dtype, matrix_type.layout, terms_type.dtype) != (types.float64, "C", types.float64):
        return None  # Numba then reports a typing error

    def generate_code(context: Any, builder: Any, _signature: Any, arguments: Any) -> None:
        matrix, row, terms = arguments
        vector_type = ir.VectorType(ir.DoubleType(), terms_type.count)
        vector = vector_type(ir.Undefined)
        for lane in range(terms_type.count):
            vector = builder.insert_element(vector, builder.extract_value(terms, lane), ir.IntType(32)(lane))
        data = context.make_array(matrix_type)(context, builder, matrix).data
        offset = builder.mul(row, row.type(terms_type.count))
        address = builder.bitcast(builder.gep(data, [offset]), vector_type.as_pointer())
        builder.store(builder.fadd(builder.load(address, align=8), vector), address, align=8)

    return types.void(matrix_type, row_type, terms_type), generate_code


# add_to_row(matrix, row, terms) is `matrix[row] += terms`, for a tuple with one float per column.
add_to_row: Any = intrinsic(_define_add_to_row)
