#include "jobs/steps.h"

#include "blame.h"
#include "jobs/parameter.h"
#include "json_fields.h"

#include <stdlib.h>

size_t line_of_argument(const struct step *step, const char *name, bool is_output) {
    char *label = new_text("%s%s", is_output ? "output " : "", name);
    const json_int_t line = json_integer_value(json_object_get(step->lines, label));
    free(label);
    return (size_t)line;
}

outcome check_steps(const struct job *job) {
    for (const struct step *step = job->steps; step < job->steps + job->step_count; step++) {
        const char *name;
        json_t *value;
        json_object_foreach(step->params, name, value) {
            gridd_arg arg = {0};
            blame_line(line_of_argument(step, name, false));
            const outcome result = parameter_from_json(name, value, &arg);
            free_parameter(&arg);
            if (result != DONE)
                return FAILED;
        }
    }
    return DONE;
}

/* A lone operation's output is always new, though it may share its name with an input. */
static void submit_step(gridd *g, const struct step *step, bool overwrites, json_t *arrays) {
    gridd_arg args[3 * MOST_NAMES] = {0};
    size_t count = 0, output = 0;
    const char *name;
    json_t *value;
    json_object_foreach(step->outputs, name, value) {
        args[count++] =
            gridd_arg_output(name, overwrites ? array_named(arrays, json_string_value(value)) : GRIDD_NO_ARRAY);
    }
    json_object_foreach(step->inputs, name, value) {
        args[count++] = gridd_arg_input(name, array_named(arrays, json_string_value(value)));
    }
    json_object_foreach(step->params, name, value) {
        parameter_from_json(name, value, &args[count++]);
    }
    gridd_submit(g, text_field(step->operation, "name"), args, count);
    json_object_foreach(step->outputs, name, value) {
        name_array(arrays, json_string_value(value), args[output++].array);
    }
    for (size_t i = 0; i < count; i++)
        free_parameter(&args[i]);
}

void submit_steps(gridd *g, const struct job *job, json_t *arrays) {
    if (job->is_program)
        gridd_begin_program(g);
    for (size_t i = 0; i < job->step_count; i++)
        submit_step(g, &job->steps[i], job->is_program, arrays);
    if (job->is_program)
        gridd_repeat(g, gridd_end_program(g), job->repeat);
}

/* The daemon's complaint begins with the argument at fault. What follows a colon or semicolon is explanation. */
static size_t line_of_complaint(const struct step *step, const char *complaint) {
    char *clause = need(strndup(complaint, strcspn(complaint, ":;")));
    size_t line = 0;
    bool after_output = false;
    for (char *rest = clause, *word; !line && (word = strsep(&rest, " ,[]()'"));) {
        line = line_of_argument(step, word, after_output);
        line = line ? line : line_of_argument(step, word, true);
        after_output = strncmp(word, "output", strlen("output")) == 0;
    }
    free(clause);
    return line ? line : step->line;
}

static bool is_written(const struct job *job, const json_t *array) {
    for (size_t i = 0; job->is_program && i < job->step_count; i++) {
        const char *name;
        json_t *output;
        json_object_foreach(job->steps[i].outputs, name, output) {
            if (json_equal(output, array))
                return true;
        }
    }
    return false;
}

/* If the complaint is "index is out of range: point 7 ..." and that input is a table, says which line has the point. */
static bool refuse_point(const struct job *job, const struct step *step, const char *complaint) {
    static const char lead[] = " is out of range: point ";
    const char *mention = strstr(complaint, lead);
    const json_t *array = mention ? json_object_getn(step->inputs, complaint, (size_t)(mention - complaint)) : NULL;
    const int input = array ? file_named(&job->inputs, json_string_value(array)) : -1;
    if (input < 0 || is_written(job, array))
        return false;
    const struct array_file *file = &job->inputs.at[input];
    const unsigned long long point = strtoull(mention + strlen(lead), NULL, 10);
    if (!file->row_lines || point >= (unsigned long long)file->array.shape.extent[0])
        return false;
    say("%s: line %zu: %s (indices count from 0)", file->path, file->row_lines[point], complaint);
    return true;
}

/* The daemon says "job 2 (laplace): ...", and counts a program's steps as jobs. */
outcome check_job_call(gridd *g, gridd_status status, struct job *job) {
    if (status == GRIDD_OK)
        return DONE;
    const char *message = gridd_message(g), *complaint = strstr(message, "): ");
    const size_t number =
        strncmp(message, "job ", strlen("job ")) == 0 ? strtoul(message + strlen("job "), NULL, 10) : 0;
    job->status = status;
    if (!complaint || number < 1 || number > job->step_count)
        return check_call(g, status);
    complaint += strlen("): ");
    blame_line(line_of_complaint(&job->steps[number - 1], complaint));
    return refuse_point(job, &job->steps[number - 1], complaint) ? FAILED : check_call(g, status);
}
