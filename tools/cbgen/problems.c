#include "problems.h"

#include "base/base.h"
#include "emit/emit.h"

#include <string.h>
#include <strings.h>

/* Problem text is an operator alone, or has an `=`. */
static bool names_file(const char *argument)
{
    const char *suffix = strrchr(argument, '.');
    if (suffix && !strcasecmp(suffix, ".cbd"))
        return true;
    return !strchr(argument, '=') && strpbrk(argument, "./");
}

cb_status cli_problem_text(const char *argument, cb_buffer *text, const char **file)
{
    *file = names_file(argument) ? argument : NULL;
    if (*file)
        return cb_read_text(argument, CLI_MAX_TEXT_BYTES, text);
    bool comment = false;
    cb_buffer_extend(text, 0);
    for (const char *at = argument; *at; at++) {
        comment = *at == '#' || (comment && *at != '\n');
        cb_buffer_append(text, *at == ';' && !comment ? "\n" : at, 1);
    }
    return cb_buffer_status(text);
}

cb_status cli_problem_parse(const char *argument, const cb_buffer *text, const char *file,
                            cb_descriptor *descriptor)
{
    const cb_status status = cb_descriptor_parse(descriptor, text->data, text->size, file);
    if (status != CB_OK && !file)
        cb_prefix_error("\"%.*s\"", (int)strcspn(argument, "\r\n"), argument);
    return status;
}

cb_status cli_problem_load(const char *argument, cb_descriptor *descriptor)
{
    cb_buffer text = {0};
    const char *file;
    cb_status status = cli_problem_text(argument, &text, &file);
    if (status == CB_OK)
        status = cli_problem_parse(argument, &text, file, descriptor);
    cb_buffer_free(&text);
    return status;
}

void cli_next_problem_line(cb_lines *lines, cb_span *line)
{
    cb_span next = {0};
    bool found = cb_next_line(lines, &next);
    if (found && cb_span_is(cb_take_head(&(cb_span){next.data, next.size}), "descriptor"))
        found = cb_next_line(lines, &next);
    if (found)
        *line = next;
}

void cli_descriptor_print(cb_buffer *text, const cb_descriptor *descriptor)
{
    cb_problem_print(text, &descriptor->problem);
    cb_print(text, "\n");
    cb_mapping_print(text, &descriptor->mapping);
}

cb_status cli_refuse_steps(const cb_problem *problem)
{
    if (cb_problem_has_steps(problem))
        return cb_refuse("run and verify take no load=, middle=, store= or reduce=, since they cannot know "
                         "what your steps compute");
    return CB_OK;
}

cb_status cli_source_read(cli_source *source, const char *path)
{
    source->path = path;
    if (!path)
        return CB_OK;
    CB_TRY(cb_read_text(path, CLI_MAX_TEXT_BYTES, &source->text));
    if (!source->text.size || memchr(source->text.data, 0, source->text.size))
        return cb_refuse("%s is empty, or holds a zero byte", path);
    return CB_OK;
}

cb_status cli_source_lend(cli_source *source, cb_descriptor *descriptor)
{
    if (cb_problem_has_steps(&descriptor->problem)) {
        descriptor->source = source->text.data;
        descriptor->source_name = source->path;
        source->used = true;
    }
    return cb_check_source(descriptor);
}

cb_status cli_source_check_used(const cli_source *source)
{
    if (source->path && !source->used)
        return cb_refuse("--source was given, but no problem has load=, middle=, store= or reduce=");
    return CB_OK;
}
