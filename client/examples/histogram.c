/* A histogram by scatter: how often each sum comes up among all the throws of three dice. */
#include <gridd/ops.h>

#include <stdio.h>

enum { THROWS = 6 * 6 * 6, BINS = 3 * 6 + 1 };

int main(void) {
    int32_t sums[THROWS], ones[THROWS], histogram[BINS];
    for (int i = 0; i < THROWS; i++) {
        sums[i] = 3 + i / 36 + i / 6 % 6 + i % 6;
        ones[i] = 1;
    }

    gridd *g = gridd_connect(NULL);
    gridd_array index = gridd_put(g, sums, GRIDD_I32, GRIDD_SHAPE(THROWS));
    gridd_array weights = gridd_put(g, ones, GRIDD_I32, GRIDD_SHAPE(THROWS));

    gridd_scatter_options options = gridd_scatter_defaults();
    options.shape = GRIDD_SHAPE(BINS);
    gridd_array bins = gridd_scatter(g, index, weights, &options);

    if (gridd_get(g, bins, histogram, sizeof histogram) != GRIDD_OK) {
        fprintf(stderr, "%s\n", gridd_message(g));
        gridd_close(g);
        return 1;
    }
    gridd_close(g);

    for (int sum = 3; sum < BINS; sum++)
        printf("%2d %.*s %d\n", sum, histogram[sum], "###########################", histogram[sum]);

    /* Galileo's answer to the gamblers: ten beats nine, by 27 ways to 25. */
    return histogram[9] == 25 && histogram[10] == 27 ? 0 : 1;
}
