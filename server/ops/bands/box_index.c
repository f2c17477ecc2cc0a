/* Sorts boxes into the cubes of a grid that they reach, so that a point need not try them all. */
#include "boxes.h"

enum { SMALLEST_SHIFT = 4, CUBES_PER_BOX = 8, ENTRIES_PER_BOX = 32, SPARE_BOXES = 64 };

/* `count` cubes along an axis from `first` on, going round its end. */
struct reach {
    int64_t first, count;
};

static struct reach reach_along(const struct boxes_task *task, const struct box *box, int c) {
    const int64_t n = task->n[c], cubes = task->index.cubes[c];
    const int shift = task->index.shift;
    int64_t first = box->corner[c], last = first + box->size[c] - 1;
    if (!task->periodic[c]) {
        first = first < 0 ? 0 : first;
        last = last < n ? last : n - 1;
    }
    if (box->points == 0 || last < first)
        return (struct reach){0, 0};
    const int64_t count = (last < n ? last >> shift : cubes + ((last - n) >> shift)) - (first >> shift) + 1;
    return (struct reach){first >> shift, count < cubes ? count : cubes};
}

/* Sets the size of the cubes, and says whether their lists stay in proportion to the boxes. */
static bool try_shift(struct boxes_task *task, int shift) {
    struct box_index *index = &task->index;
    const int64_t allowance = task->box_count + SPARE_BOXES;
    int64_t cubes = 1, listed = 0;
    index->shift = shift;
    for (int c = 0; c < 3; c++)
        cubes *= index->cubes[c] = ((task->n[c] - 1) >> shift) + 1;
    if (cubes > CUBES_PER_BOX * allowance)
        return false;
    for (const struct box *box = task->boxes; box < task->boxes + task->box_count; box++)
        listed += reach_along(task, box, 0).count * reach_along(task, box, 1).count * reach_along(task, box, 2).count;
    index->entries = cubes + 1 + listed;
    return listed <= ENTRIES_PER_BOX * allowance;
}

/* Moves each reached cube's place on by `step`, and lists the box at the new place if there are `lists`. */
static void visit_cubes(const struct boxes_task *task, int number, int32_t *places, int step, int32_t *lists) {
    const int64_t *cubes = task->index.cubes;
    struct reach along[3];
    for (int c = 0; c < 3; c++)
        along[c] = reach_along(task, &task->boxes[number], c);
    for (int64_t z = along[0].first; z < along[0].first + along[0].count; z++) {
        for (int64_t y = along[1].first; y < along[1].first + along[1].count; y++) {
            for (int64_t x = along[2].first; x < along[2].first + along[2].count; x++) {
                int32_t *place = &places[(z % cubes[0] * cubes[1] + y % cubes[1]) * cubes[2] + x % cubes[2]];
                *place += step;
                if (lists)
                    lists[*place] = number;
            }
        }
    }
}

/* A box that is longer than a periodic axis reaches a point several times. */
static int64_t terms_of(const struct boxes_task *task, const struct box *box) {
    int64_t terms = box->count;
    for (int c = 0; c < 3; c++)
        terms *= task->periodic[c] ? (box->size[c] + task->n[c] - 1) / task->n[c] : 1;
    return terms;
}

gridd_status boxes_index(struct job *job, struct boxes_task *task) {
    struct box_index *index = &task->index;
    for (int shift = SMALLEST_SHIFT; !try_shift(task, shift);)
        shift++;
    int32_t *lists = job_allocate(job, (size_t)index->entries * sizeof *lists);
    if (!lists)
        return GRIDD_ENOMEM;
    const int64_t cubes = index->cubes[0] * index->cubes[1] * index->cubes[2];
    for (int k = 0; k < task->box_count; k++)
        visit_cubes(task, k, lists, 1, NULL);
    for (int64_t cube = 0; cube <= cubes; cube++) /* now each has the end of its list, which is filled backwards */
        lists[cube] += cube > 0 ? lists[cube - 1] : (int32_t)cubes + 1;
    for (int k = task->box_count - 1; k >= 0; k--)
        visit_cubes(task, k, lists, -1, lists);
    for (int64_t cube = 0; cube < cubes; cube++) {
        int64_t terms = 0;
        for (int32_t entry = lists[cube]; entry < lists[cube + 1]; entry++)
            terms += terms_of(task, &task->boxes[lists[entry]]);
        index->deepest = terms > index->deepest ? terms : index->deepest;
    }
    index->lists = lists;
    return GRIDD_OK;
}
