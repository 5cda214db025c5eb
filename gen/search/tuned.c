#include "tuned.h"

#include "base/base.h"
#include "mapping/mapping.h"
#include "similarity.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <math.h>
#include <string.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

enum { VERSION = 1 };

/* Below this a launch's latency is all that counts. */
static const double least_bytes = 65536;
static const double reach_octaves = 4.01;
static const double penalties[] = {
    [CB_SIMILAR_EXACT] = 0, [CB_SIMILAR_SAME_SPEED] = 0.25, [CB_SIMILAR_SAME_MOVES] = 1.5};

/* Walks over the entries. `line` is the one after the last entry taken. */
typedef struct reader {
    cb_lines lines;
    cb_span line;
    const char *file;
    bool ended;
} reader;

typedef struct gpu_name {
    char text[sizeof((cb_limits *)0)->name];
} gpu_name;

typedef struct record {
    cb_span problem, text;
    unsigned line;
} record;

static bool has_head(cb_span line, const char *head)
{
    return cb_span_is(cb_take_head(&line), head);
}

static cb_status blame(cb_status status, const char *file, unsigned line)
{
    if (status == CB_ERROR_INPUT)
        cb_prefix_error("%s:%u: damaged tuning file", file, line);
    return status;
}

static cb_status advance(reader *in)
{
    if (!cb_next_line(&in->lines, &in->line))
        return cb_refuse("the last line, 'end', is missing");
    in->ended = has_head(in->line, "end");
    cb_span extra;
    return in->ended && cb_next_line(&in->lines, &extra) ? cb_refuse("text after 'end'") : CB_OK;
}

static cb_status read_version(reader *in)
{
    cb_span line = {"", 0};
    cb_next_line(&in->lines, &line);
    CB_TRY(cb_check_version_line("tuned", line, VERSION));
    return advance(in);
}

static cb_status open_reader(reader *in, cb_span text, const char *file)
{
    *in = (reader){.lines = {.rest = text}, .file = file};
    const cb_status status = read_version(in);
    return blame(status, file, in->lines.number);
}

static cb_status take_record(reader *in, record *entry)
{
    *entry = (record){.problem = in->line, .text = in->line, .line = in->lines.number};
    cb_status status = advance(in);
    while (status == CB_OK && has_head(in->line, "pass")) {
        entry->text.size = (size_t)(in->line.data + in->line.size - entry->text.data);
        status = advance(in);
    }
    CB_TRY(blame(status, in->file, in->lines.number));
    if (entry->text.size == entry->problem.size || has_head(entry->problem, "pass"))
        return blame(cb_refuse("expected a problem and its 'pass' lines"), in->file, entry->line);
    return CB_OK;
}

/* A quick look at `n`, which spares parsing most entries. True only when it is sure. */
static bool has_other_length(cb_span line, uint64_t length)
{
    static const char key[] = " n=";
    const char *end = line.data + line.size;
    const char *value = memmem(line.data, line.size, key, strlen(key));
    if (!value)
        return false;
    value += strlen(key);
    const char *space = memchr(value, ' ', (size_t)(end - value));
    uint64_t n = 0;
    const cb_span word = {value, (size_t)((space ? space : end) - value)};
    return cb_parse_count("n", word, 1, UINT64_MAX, &n) == CB_OK && n != length;
}

double cb_batch_unit_bytes(const cb_problem *problem)
{
    double bytes =
        fmax(cb_element_bytes(problem, problem->in.type), cb_element_bytes(problem, problem->out.type));
    for (unsigned d = 1; d < problem->batch_rank; d++)
        bytes *= (double)problem->batch[d];
    return bytes * (double)cb_problem_length(problem);
}

static double data_bytes(const cb_problem *problem)
{
    return problem->batch[0] ? (double)problem->batch[0] * cb_batch_unit_bytes(problem) : CB_FULL_BYTES;
}

static double saturated(double bytes)
{
    return fmin(fmax(bytes, least_bytes), CB_FULL_BYTES);
}

static void insert(cb_tuned_matches *matches, cb_tuned_match match)
{
    unsigned at = matches->count;
    if (matches->count < CB_MAX_MATCHES)
        matches->count++;
    for (; at > 0 && matches->at[at - 1].distance > match.distance; at--)
        if (at < CB_MAX_MATCHES)
            matches->at[at] = matches->at[at - 1];
    if (at < CB_MAX_MATCHES)
        matches->at[at] = match;
}

/* The item `gpu:` of an entry's Q, or nothing. */
static gpu_name gpu_of(cb_span entry)
{
    static const char key[] = ",gpu:";
    gpu_name gpu = {""};
    const char *at = memmem(entry.data, entry.size, key, strlen(key)), *end = entry.data + entry.size;
    for (size_t i = 0; at && at + strlen(key) + i < end && i + 1 < sizeof gpu.text; i++)
        gpu.text[i] = at[strlen(key) + i];
    gpu.text[strcspn(gpu.text, ", \t\r\n#\xc2")] = '\0';
    return gpu;
}

static cb_status weigh(const record *entry, const cb_problem *problem, cb_tuned_matches *matches)
{
    cb_problem tuned;
    CB_TRY(cb_problem_parse(&tuned, entry->problem.data, entry->problem.size));
    const double has = data_bytes(&tuned);
    const double wants = data_bytes(problem);
    const double octaves = fabs(log2(saturated(has) / saturated(wants)));
    const cb_similarity similarity =
        octaves > reach_octaves ? CB_SIMILAR_NONE : cb_problem_similarity(problem, &tuned);
    const double tie_break = fabs(log2(has / wants)) / 1024;
    if (similarity != CB_SIMILAR_NONE)
        insert(matches, (cb_tuned_match){entry->text, entry->line, similarity == CB_SIMILAR_SAME_MOVES,
                                         octaves + penalties[similarity] + tie_break});
    cb_problem_release(&tuned);
    return CB_OK;
}

cb_status cb_tuned_search(cb_span text, const char *file, const cb_problem *problem,
                          const cb_profile *profile, cb_tuned_matches *matches)
{
    matches->count = 0;
    reader in;
    CB_TRY(open_reader(&in, text, file));
    while (!in.ended) {
        record entry;
        CB_TRY(take_record(&in, &entry));
        if (has_other_length(entry.problem,
                             problem->blowup ? problem->in.length[0] : cb_problem_length(problem)))
            continue;
        const gpu_name gpu = gpu_of(entry.text);
        if (!*gpu.text || cb_profile_is_like(profile, gpu.text))
            CB_TRY(blame(weigh(&entry, problem, matches), file, entry.line));
    }
    return CB_OK;
}

cb_status cb_tuned_parse(cb_descriptor *entry, const cb_tuned_match *match, const char *file)
{
    return blame(cb_descriptor_parse(entry, match->text.data, match->text.size, NULL), file, match->line);
}

cb_status cb_tuned_path(cb_buffer *path, uint32_t arch)
{
    CB_TRY(cb_data_folder(path));
    cb_print(path, "/sm_%" PRIu32 ".tuned", arch);
    return cb_buffer_status(path);
}

/* Finds the text that an entry replaces: its predecessor on the same GPU, or nothing, just before `end`. */
static cb_status find_place(cb_span text, const char *file, const cb_descriptor *new, cb_span *place)
{
    reader in;
    CB_TRY(open_reader(&in, text, file));
    *place = (cb_span){0};
    while (!in.ended) {
        record entry;
        CB_TRY(take_record(&in, &entry));
        cb_descriptor old;
        CB_TRY(cb_tuned_parse(&old, &(cb_tuned_match){.text = entry.text, .line = entry.line}, file));
        const gpu_name gpu = gpu_of(entry.text);
        if (new &&data_bytes(&new->problem) == data_bytes(&old.problem) &&
            cb_problem_similarity(&new->problem, &old.problem) == CB_SIMILAR_EXACT &&
            (!*gpu.text ||
             !strcmp(gpu.text, gpu_of((cb_span){new->mapping.note, strlen(new->mapping.note)}).text)))
            *place = entry.text;
    }
    if (!place->data)
        place->data = in.line.data;
    return CB_OK;
}

static cb_status splice_entry(cb_buffer *text, cb_span old, const char *file, const cb_descriptor *entry)
{
    cb_span place;
    CB_TRY(find_place(old, file, entry, &place));
    const size_t before = (size_t)(place.data - old.data);
    cb_buffer_append(text, old.data, before);
    if (entry) {
        cb_problem_print(text, &entry->problem);
        cb_print(text, "\n");
        cb_mapping_print(text, &entry->mapping);
        CB_TRY(cb_buffer_status(text));
        if (place.size)
            text->size--; /* the old entry's last line end follows */
        else
            cb_print(text, "\n");
    }
    cb_buffer_append(text, place.data + place.size, old.size - before - place.size);
    return cb_buffer_status(text);
}

static cb_status rewrite(const char *path, const cb_descriptor *entry)
{
    cb_buffer old = {0};
    cb_buffer text = {0};
    cb_status status = cb_data_read(path, &old);
    if (status == CB_ERROR_NOT_FOUND) {
        cb_print(&old, "%stuned version=%d\n\nend\n", old.size ? "\n" : "", VERSION);
        status = cb_buffer_status(&old);
    }
    if (status == CB_OK)
        status = splice_entry(&text, (cb_span){old.data, old.size}, path, entry);
    if (status == CB_OK && !cb_file_holds(path, text.data, text.size))
        status = cb_write_file(path, text.data, text.size);
    cb_buffer_free(&old);
    cb_buffer_free(&text);
    return status;
}

/* The holder removes the lock file, so a lock counts only if its file still has the name. */
static cb_status take_lock(const char *path, int *lock)
{
    for (;;) {
        *lock = open(path, O_RDWR | O_CREAT | O_CLOEXEC | O_NOFOLLOW, 0666);
        if (*lock < 0)
            return cb_fail(CB_ERROR_IO, "cannot create %s: %s", path, strerror(errno));
        struct stat held = {0};
        struct stat named;
        const int cause = flock(*lock, LOCK_EX) == 0 && fstat(*lock, &held) == 0 ? 0 : errno;
        if (!cause && stat(path, &named) == 0 && named.st_ino == held.st_ino)
            return CB_OK;
        close(*lock);
        if (cause && cause != EINTR)
            return cb_fail(CB_ERROR_IO, "cannot lock %s: %s", path, strerror(cause));
    }
}

cb_status cb_tuned_store(const char *path, const cb_descriptor *entry)
{
    cb_buffer lock_path = {0};
    cb_print(&lock_path, "%s.lock", path);
    int lock = -1;
    cb_status status = cb_buffer_status(&lock_path);
    if (status == CB_OK)
        status = take_lock(lock_path.data, &lock);
    if (status == CB_OK) {
        status = rewrite(path, entry);
        if (lseek(lock, 0, SEEK_END) == 0) /* one that holds anything is not ours */
            unlink(lock_path.data);
        close(lock);
    }
    cb_buffer_free(&lock_path);
    return status;
}
