/* The parts of the Fortran module that depend on statuses and dtypes, but not on operations. */
#include "fortran.h"

const struct fortran_type fortran_types[] = {
    [GRIDD_I32] = {"i32", "integer(c_int32_t)"},
    [GRIDD_I64] = {"i64", "integer(c_int64_t)"},
    [GRIDD_F32] = {"f32", "real(c_float)"},
    [GRIDD_F64] = {"f64", "real(c_double)"},
    [GRIDD_C64] = {"c64", "complex(c_float_complex)"},
    [GRIDD_C128] = {"c128", "complex(c_double_complex)"},
};

void emit_fortran_constants(void) {
    EMIT("! The module gridd, version " GRIDD_VERSION ", for Fortran 2018. Link with libgridd.\n"
         "! Generated from gridd's sources and its operation table. The other modules here are not for use outside.\n\n"
         "module gridd_constants\n    use, intrinsic :: iso_c_binding, only: c_int\n    implicit none\n");
#define EMIT_STATUS(name, number) EMIT("    integer, parameter :: %s = %d\n", #name, number);
    GRIDD_STATUS_MAP(EMIT_STATUS)
    for (gridd_dtype dtype = GRIDD_I32; dtype <= GRIDD_C128; dtype++)
        EMIT("    integer, parameter :: gridd_%s = %d\n", fortran_types[dtype].tag, dtype);
    EMIT("    integer, parameter :: dtype_bytes(*) = [");
    for (gridd_dtype dtype = GRIDD_I32; dtype <= GRIDD_C128; dtype++)
        EMIT("%zu%s", gridd_dtype_bytes(dtype), dtype < GRIDD_C128 ? ", " : "]\n");
    EMIT("    character(*), parameter :: dtype_names(*) = [character(32) ::");
    for (gridd_dtype dtype = GRIDD_I32; dtype <= GRIDD_C128; dtype++)
        EMIT(" &\n        \"%s\"%s", fortran_types[dtype].name, dtype < GRIDD_C128 ? "," : "]\n");
    EMIT("    integer, parameter :: gridd_max_rank = %d, most_job_arguments = %d\n", GRIDD_MAX_RANK,
         OP_MAX_INPUTS + OP_MAX_OUTPUTS + OP_MAX_PARAMS);
    EMIT("    integer(c_int), parameter :: arg_input = %d, arg_output = %d, arg_bool = %d, arg_int = %d\n"
         "    integer(c_int), parameter :: arg_real = %d, arg_complex = %d, arg_text = %d\nend module\n",
         GRIDD_ARG_INPUT, GRIDD_ARG_OUTPUT, GRIDD_ARG_BOOL, GRIDD_ARG_INT, GRIDD_ARG_REAL, GRIDD_ARG_COMPLEX,
         GRIDD_ARG_TEXT);
}

static void emit_put(const struct fortran_type *type) {
    EMIT("\n    type(gridd_array) function put_%s(g, data) result(array)\n"
         "        type(gridd_connection), intent(in) :: g\n"
         "        %s, intent(in), contiguous, target :: data(..)\n"
         "        array = c_put(g%%handle, c_loc(data), int(gridd_%s, c_int), reversed(shape(data, c_int64_t)))\n"
         "    end function\n",
         type->tag, type->name, type->tag);
}

static void emit_move(const struct fortran_type *type, const char *verb, const char *intent) {
    EMIT("\n    subroutine %s_%s(g, array, data, stat, errmsg)\n"
         "        type(gridd_connection), intent(in) :: g\n"
         "        type(gridd_array), intent(in) :: array\n"
         "        %s, intent(%s), contiguous, target :: data(..)\n" FORTRAN_STAT_AND_ERRMSG
         "        call move_data(g, array, c_%s, c_loc(data), gridd_%s, shape(data, c_int64_t), stat, errmsg)\n"
         "    end subroutine\n",
         verb, type->tag, type->name, intent, verb, type->tag);
}

/* One procedure for each type, not class(*): gfortran passes sections such as atoms%charge wrongly to that. */
void emit_fortran_transfers(void) {
    static const char *const verbs[] = {"put", "get", "set"};
    EMIT("\nmodule gridd_transfers\n    use gridd_arrays\n    implicit none\n");
    for (size_t i = 0; i < sizeof verbs / sizeof *verbs; i++) {
        EMIT("\n    interface gridd_%s\n", verbs[i]);
        for (gridd_dtype dtype = GRIDD_I32; dtype <= GRIDD_C128; dtype++)
            EMIT("        module procedure %s_%s\n", verbs[i], fortran_types[dtype].tag);
        EMIT("    end interface\n");
    }
    EMIT("\ncontains\n");
    for (gridd_dtype dtype = GRIDD_I32; dtype <= GRIDD_C128; dtype++) {
        emit_put(&fortran_types[dtype]);
        emit_move(&fortran_types[dtype], "get", "inout");
        emit_move(&fortran_types[dtype], "set", "in");
    }
    EMIT("end module\n");
}
