#include "pack.h"

#include "base/base.h"
#include "device/device.h"
#include "outline.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

enum { MOST_LISTED_BYTES = 3000 };

const cb_format cb_pack_format = {"kernel pack", "cbgpack\n", 1};

static void put_and_free(cb_buffer *body, cb_buffer *run)
{
    cb_put_run(body, run->data, run->size);
    body->failed |= run->failed;
    cb_buffer_free(run);
}

void cb_pack_add(cb_buffer *body, cb_target target, const cb_problem *problem, const cb_recipe *recipes,
                 unsigned count)
{
    cb_buffer run = {0};
    cb_put_number(body, target);
    cb_put_number(body, problem->batch[0]);
    cb_problem_print_shape(&run, problem);
    put_and_free(body, &run);
    cb_problem_print(&run, problem);
    put_and_free(body, &run);
    cb_put_number(body, count);
    for (unsigned i = 0; i < count; i++) {
        cb_recipe_write(&run, &recipes[i]);
        put_and_free(body, &run);
    }
}

static bool take_entry(cb_reader *body, cb_pack_entry *entry)
{
    entry->target = (cb_target)cb_take_number(body, UINT32_MAX);
    entry->batch = cb_take_number(body, UINT64_MAX);
    entry->shape = cb_take_run(body);
    entry->problem = cb_take_run(body);
    entry->recipe_count = (unsigned)cb_take_number(body, CB_MAX_RECIPES);
    for (unsigned i = 0; i < entry->recipe_count; i++)
        entry->recipes[i] = cb_take_run(body);
    for (size_t i = 0; i < entry->problem.size; i++)
        body->failed |= entry->problem.data[i] < ' ' || entry->problem.data[i] > '~'; /* it gets printed */
    return !body->failed && entry->recipe_count;
}

static cb_status index_entries(cb_pack *pack)
{
    cb_reader body;
    CB_TRY(cb_buffer_status(&pack->file));
    CB_TRY(cb_unseal(&body, &cb_pack_format, pack->file.data, pack->file.size));
    cb_buffer_extend(&pack->contents, 0);
    for (; body.size; pack->count++) {
        cb_pack_entry entry = {0};
        if (!take_entry(&body, &entry))
            return cb_refuse("entry %zu of the kernel pack is damaged", pack->count + 1);
        cb_buffer_append(&pack->storage, &entry, sizeof entry);
        cb_print(&pack->contents, "%s: ", cb_target_name(entry.target).text);
        cb_buffer_append(&pack->contents, entry.problem.data, entry.problem.size);
        cb_print(&pack->contents, "\n");
    }
    pack->entries = (const cb_pack_entry *)pack->storage.data;
    CB_TRY(cb_buffer_status(&pack->storage));
    return cb_buffer_status(&pack->contents);
}

/* Takes over `file`. */
static cb_status adopt(cb_pack **pack, cb_buffer *file)
{
    cb_pack *made = calloc(1, sizeof *made);
    if (!made) {
        cb_buffer_free(file);
        return cb_out_of_memory();
    }
    made->file = *file;
    const cb_status status = index_entries(made);
    if (status == CB_OK)
        *pack = made;
    else
        cb_pack_close(made);
    return status;
}

static cb_status begin(cb_pack **pack, const void *source)
{
    if (pack)
        *pack = NULL;
    if (!pack || !source)
        return cb_refuse("the pack, or the place for it, is a null pointer");
    return CB_OK;
}

cb_status cb_pack_open(cb_pack **pack, const char *path)
{
    CB_TRY(begin(pack, path));
    cb_buffer file = {0};
    cb_status status = cb_read_file(path, UINT32_MAX, &file);
    if (status != CB_OK)
        cb_buffer_free(&file);
    else if ((status = adopt(pack, &file)) != CB_OK)
        cb_prefix_error("%s", path);
    return status;
}

cb_status cb_pack_open_memory(cb_pack **pack, const void *data, size_t bytes)
{
    CB_TRY(begin(pack, data));
    cb_buffer file = {0};
    cb_buffer_append(&file, data, bytes);
    return adopt(pack, &file);
}

void cb_pack_close(cb_pack *pack)
{
    if (!pack)
        return;
    cb_buffer_free(&pack->file);
    cb_buffer_free(&pack->contents);
    cb_buffer_free(&pack->storage);
    free(pack);
}

const char *cb_pack_contents(const cb_pack *pack)
{
    return pack ? pack->contents.data : "";
}

static cb_status read_recipes(const cb_pack_entry *entry, cb_recipe recipes[CB_MAX_RECIPES])
{
    for (unsigned i = 0; i < entry->recipe_count; i++)
        CB_TRY(cb_recipe_read(&recipes[i], entry->recipes[i].data, entry->recipes[i].size));
    return CB_OK;
}

static bool has_shape(const cb_pack_entry *entry, const cb_buffer *shape)
{
    return entry->shape.size == shape->size && !shape->failed &&
           memcmp(entry->shape.data, shape->data, shape->size) == 0;
}

cb_status cb_pack_check_entry(const cb_pack_entry *entry, cb_recipe recipes[CB_MAX_RECIPES])
{
    cb_problem problem;
    cb_executor outline;
    CB_TRY(cb_problem_parse(&problem, entry->problem.data, entry->problem.size));
    CB_TRY(read_recipes(entry, recipes));
    CB_TRY(cb_outline_make(&outline, &problem, recipes, entry->recipe_count));
    cb_buffer shape = {0};
    cb_problem_print_shape(&shape, &problem);
    const bool reachable = has_shape(entry, &shape);
    cb_buffer_free(&shape);
    if (!reachable)
        return cb_refuse("its problem would not find it: build the pack again");
    return CB_OK;
}

/* An entry for the very batch is best, then one for any batch, then the nearest. No batch means a large one.
 */
static double distance(uint64_t planned, uint64_t wanted)
{
    if (planned == wanted || !planned)
        return planned != wanted;
    return 2 + fabs(log2((double)planned / (double)(wanted ? wanted : UINT64_MAX)));
}

static void report_missing(const cb_pack *pack, const cb_problem *problem, cb_target target)
{
    cb_buffer wanted = {0};
    cb_problem_print(&wanted, problem);
    const char *end = pack->contents.size > MOST_LISTED_BYTES
                          ? memrchr(pack->contents.data, '\n', MOST_LISTED_BYTES)
                          : NULL;
    const size_t listed = end ? (size_t)(end - pack->contents.data) : pack->contents.size - (pack->count > 0);
    cb_set_error("the pack lacks \"%.400s\" for %s. Its %zu entries are:\n%.*s%s",
                 wanted.data ? wanted.data : "", cb_target_name(target).text, pack->count, (int)listed,
                 pack->contents.data, end ? "\n..." : "");
    cb_buffer_free(&wanted);
}

/* A cubin runs on its own architecture, and on the later ones of the same major number. */
static bool runs_on(cb_target built, cb_target device)
{
    return built / 10 == device / 10 && built <= device;
}

/* The best entry for the newest architecture up to `newest`, or NULL. */
static cb_status find(const cb_pack *pack, const cb_problem *problem, cb_target newest,
                      const cb_pack_entry **best)
{
    cb_buffer shape = {0};
    cb_problem_print_shape(&shape, problem);
    const cb_status status = cb_buffer_status(&shape);
    *best = NULL;
    for (const cb_pack_entry *entry = pack->entries; entry < pack->entries + pack->count && !status; entry++)
        if (runs_on(entry->target, newest) && has_shape(entry, &shape) &&
            (!*best || entry->target > (*best)->target ||
             (entry->target == (*best)->target &&
              distance(entry->batch, problem->batch[0]) < distance((*best)->batch, problem->batch[0]))))
            *best = entry;
    cb_buffer_free(&shape);
    if (status != CB_OK || *best || !problem->reduced)
        return status;
    cb_problem unreduced = *problem; /* a kernel that reduces its input serves too */
    unreduced.reduced = false;
    return find(pack, &unreduced, newest, best);
}

static cb_status plan_from_entry(cb_plan **plan, const cb_pack_entry *entry, const cb_problem *problem,
                                 const cb_plan_options *options, uint32_t *misfit)
{
    cb_recipe recipes[CB_MAX_RECIPES] = {0};
    cb_status status = read_recipes(entry, recipes);
    for (unsigned i = 0; i < entry->recipe_count && status == CB_OK; i++) {
        if (options->flags & CB_PLAN_TUNED_ONLY && recipes[i].origin == CB_ORIGIN_MODEL)
            status =
                cb_fail(CB_ERROR_NOT_FOUND, "a tuned mapping was demanded, but the pack holds the model's");
        if (options->flags & CB_PLAN_MODEL_ONLY && recipes[i].origin == CB_ORIGIN_TUNED)
            status = cb_fail(CB_ERROR_NOT_FOUND,
                             "the model's mapping was demanded, but the pack holds a tuned one");
        recipes[i].origin = CB_ORIGIN_PACK;
    }
    if (status == CB_OK)
        status = cb_plan_from_recipes(plan, problem, recipes, entry->recipe_count, options, misfit);
    cb_recipes_free(recipes);
    return status;
}

/* An entry whose kernels the device cannot hold gives way to one for an earlier architecture. */
static cb_status plan_from(cb_plan **plan, const cb_pack *pack, const cb_problem *problem,
                           const cb_plan_options *options)
{
    if (options->source || options->source_name)
        return cb_refuse("a pack holds its steps compiled: give the source to `cbgen pack` instead");
    const cb_target own = options->device->target;
    const cb_pack_entry *entry = NULL;
    uint32_t misfit = 0;
    for (cb_target newest = own; runs_on(newest, own); newest = entry->target - 1) {
        CB_TRY(find(pack, problem, newest, &entry));
        if (!entry)
            break;
        const cb_status status = plan_from_entry(plan, entry, problem, options, &misfit);
        if (!misfit)
            return status;
    }
    if (misfit)
        return cb_fail(CB_ERROR_NOT_FOUND, "%s: build the pack with --arch %s%s", cb_error_message(),
                       cb_target_name(own).text, misfit > 1 ? " --portable" : "");
    report_missing(pack, problem, own);
    return CB_ERROR_NOT_FOUND;
}

cb_status cb_pack_plan(cb_plan **plan, const cb_pack *pack, const cb_problem *problem,
                       const cb_plan_options *options)
{
    CB_TRY(cb_plan_begin(plan));
    if (!pack)
        return cb_refuse("the pack is a null pointer");
    CB_TRY(cb_record(problem, NULL)); /* first, since what the pack lacks is what the next one needs */
    cb_plan_options ours;
    CB_TRY(cb_plan_options_read(&ours, options));
    const cb_status status = CB_GUARDED(plan_from(plan, pack, problem, &ours));
    cb_device_close(ours.device);
    return status;
}

static cb_status plan_and_release(cb_plan **plan, const cb_pack *pack, cb_problem *problem,
                                  const cb_plan_options *options)
{
    const cb_status status = cb_pack_plan(plan, pack, problem, options);
    cb_problem_release(problem);
    return status;
}

cb_status cb_plan_from_pack(cb_plan **plan, const cb_pack *pack, const char *text,
                            const cb_plan_options *options)
{
    CB_TRY(cb_plan_begin(plan));
    if (!text)
        return cb_refuse("the problem is a null pointer");
    cb_lines lines = {.rest = {text, strlen(text)}};
    cb_span line = {"", 0}, more;
    if (cb_next_line(&lines, &line) && cb_next_line(&lines, &more))
        return cb_refuse("line %u: a pack fixes its mappings, so give it the problem alone", lines.number);
    cb_problem problem;
    CB_TRY(cb_problem_parse(&problem, line.data, line.size));
    return plan_and_release(plan, pack, &problem, options);
}

cb_status cb_plan_from_pack_for(cb_plan **plan, const cb_pack *pack, const cb_transform *transform,
                                const cb_plan_options *options)
{
    cb_problem problem;
    CB_TRY(cb_plan_begin(plan));
    CB_TRY(cb_problem_from_transform(&problem, transform));
    return plan_and_release(plan, pack, &problem, options);
}
