#include "jobs/job.h"

#include "blame.h"
#include "interrupts.h"
#include "jobs/job_options.h"
#include "jobs/results.h"
#include "progress.h"

#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

struct job *begin_job(struct words *words) {
    struct job *job = need(calloc(1, sizeof *job));
    begin_blaming();
    job->repeat = 1;
    job->as_json = take_switch(words, "json", 0);
    catch_interrupts(job->as_json ? interrupted_json : NULL);
    return job;
}

outcome end_job(struct job *job, outcome result) {
    wipe_progress();
    if (job->as_json) {
        catch_interrupts(NULL);
        print_json_report(job, result);
    }
    end_blaming();
    for (size_t i = 0; i < job->step_count; i++) {
        json_decref(job->steps[i].params);
        json_decref(job->steps[i].inputs);
        json_decref(job->steps[i].outputs);
        json_decref(job->steps[i].lines);
    }
    for (size_t i = 0; i < MOST_NAMES; i++) {
        free_array_file(&job->inputs.at[i]);
        free_array_file(&job->outputs.at[i]);
    }
    free(job->steps);
    free(job->device);
    free(job);
    return result;
}

struct step *add_step(struct job *job, const json_t *operation) {
    if ((job->step_count & (job->step_count + 1)) == 0)
        job->steps = need(realloc(job->steps, (2 * job->step_count + 1) * sizeof *job->steps));
    struct step *step = &job->steps[job->step_count++];
    *step = (struct step){operation, json_object(), json_object(), json_object(), 0, json_object()};
    return step;
}

/* No shell expands ~/ in a job file or after --flag=, and an output would make a folder named ~. */
static char *with_home(char *path) {
    const char *home = getenv("HOME");
    if (!home || strncmp(path, "~/", 2) != 0)
        return path;
    char *expanded = new_text("%s%s", home, path + 1);
    free(path);
    return expanded;
}

static char *path_of(const char *folder, const char *given, size_t length) {
    const bool stands_alone = *given == '/' || strncmp(given, "~/", 2) == 0 || (length == 1 && *given == '-');
    return with_home(new_text("%s%.*s", stands_alone ? "" : folder, (int)length, given));
}

static struct array_file *add_file(struct job *job, struct file_list *files, const char *name, char *path) {
    struct array_file *file = &files->at[files->count++];
    *file = (struct array_file){.name = name, .path = path, .options = job->options};
    return file;
}

struct array_file *add_output(struct job *job, const char *name, const char *folder, const char *given) {
    return add_file(job, &job->outputs, name, path_of(folder, given, strlen(given)));
}

/* A file's name may have colons too, so the longest name that exists is the file. */
struct array_file *add_input(struct job *job, const char *name, const char *folder, const char *given) {
    for (const char *end = given + strnlen(given, 2 * PATH_MAX); end;
         end = memrchr(given, ':', (size_t)(end - given))) {
        char *path = path_of(folder, given, (size_t)(end - given));
        if (end > given && (is_standard_stream(path) || access(path, F_OK) == 0)) {
            struct array_file *file = add_file(job, &job->inputs, name, path);
            file->options.columns = *end == ':' ? columns_from_text(end + 1) : NULL;
            return file;
        }
        free(path);
    }
    return add_file(job, &job->inputs, name, path_of(folder, given, strlen(given)));
}

int file_named(const struct file_list *files, const char *name) {
    for (size_t i = 0; i < files->count; i++)
        if (strcmp(files->at[i].name, name) == 0)
            return (int)i;
    return -1;
}
