/* Compiled as C and as C++, and never run: the headers' macros must work in both. */
#include <gridd/ops.h>

gridd_array histogram(gridd *g, gridd_array index, gridd_array weights, int bins);

gridd_array histogram(gridd *g, gridd_array index, gridd_array weights, int bins) {
    gridd_scatter_options options = gridd_scatter_defaults();
    options.base = GRIDD_NO_ARRAY;
    options.shape = GRIDD_SHAPE(bins, 2);
    options.fill = gridd_real(-1);
    options.reduce = "max";
    return gridd_scatter(g, index, weights, &options);
}
