/* Recipes, packs and plans, with a small kernel of its own in place of the generator's. */
#include "compile/compile.h"
#include "device/device.h"
#include "run/run.h"
#include "support.h"

#include <stdlib.h>

/* out = in * scale + table, where the table's first half is stored and its second is filled. */
static const char source[] =
    "struct A { const float *in; float *out; void *work; float *tables; const void *signs;\n"
    "           unsigned long long first; unsigned count, tiles; float scale; };\n"
    "extern \"C\" __global__ void fill(A a) { a.tables[2 + blockIdx.x] = a.tables[blockIdx.x] * 100; }\n"
    "extern \"C\" __global__ void add(A a) {\n"
    "    const unsigned i = (a.first + blockIdx.x) * 4 + threadIdx.x;\n"
    "    a.out[i] = a.in[i] * a.scale + a.tables[threadIdx.x];\n"
    "}\n";

static cb_recipe make_recipe(const char *mapping, bool compiled)
{
    cb_recipe recipe = {.origin = CB_ORIGIN_MODEL,
                        .round = 2,
                        .work_bytes = 256,
                        .work_bytes_each = 16,
                        .table_bytes = 16,
                        .launch_count = 2};
    recipe.launches[0] =
        (cb_launch){"fill", .threads = 1, .cluster = 1, .tiles = 2, .setup = true, .members = 1};
    recipe.launches[1] = (cb_launch){"add",      .threads = 4, .cluster = 1, .group = 1,
                                     .tiles = 1, .turns = 1,   .members = 1, .overlaps = true};
    cb_print(&recipe.mapping, "%s\n", mapping);
    cb_buffer_append(&recipe.tables, (float[]){1, 2}, 8);
    if (compiled)
        assert_ok(cb_compile(source, CB_TARGET_HOST, &recipe.image, NULL));
    else
        cb_print(&recipe.image, "image");
    return recipe;
}

static void add(cb_buffer *body, cb_target target, const char *text, const cb_recipe *recipe)
{
    cb_problem problem;
    assert_ok(cb_problem_parse(&problem, text, strlen(text)));
    cb_pack_add(body, target, &problem, recipe, 1);
}

static cb_buffer seal(cb_buffer *body)
{
    cb_buffer file = {0};
    cb_seal(&file, &cb_pack_format, body);
    cb_buffer_free(body);
    return file;
}

/* Each entry's mapping is the text of its problem, so that a plan tells which it came from. */
static cb_pack *open_pack(void)
{
    static const char *const texts[] = {"wht n=4 scale=2 batch=4", "wht n=4 scale=2 batch=1000",
                                        "wht n=8 batch=1", "wht n=8"};
    cb_recipe recipe = make_recipe("", true);
    cb_buffer body = {0};
    for (size_t i = 0; i < sizeof texts / sizeof *texts; i++) {
        cb_buffer_free(&recipe.mapping);
        cb_print(&recipe.mapping, "[%s]", texts[i]);
        add(&body, CB_TARGET_HOST, texts[i], &recipe);
    }
    add(&body, 90, "fft n=64", &recipe);
    cb_buffer file = seal(&body);
    cb_pack *pack = NULL;
    assert_ok(cb_pack_open_memory(&pack, file.data, file.size));
    cb_buffer_free(&file);
    cb_recipe_free(&recipe);
    setenv("CBGEN_DEVICE", "host", 1);
    return pack;
}

START_TEST(plan_outlives_its_pack_and_device)
{
    cb_pack *pack = open_pack();
    cb_device *device = NULL, *other = NULL;
    cb_plan *plan = NULL;
    assert_ok(cb_device_open(&device, "host"));
    assert_ok(cb_device_open(&other, NULL));
    const cb_plan_options options = {sizeof options, other, .flags = CB_PLAN_OWN_WORKSPACE};
    const cb_transform transform = {sizeof transform, "wht", .n = {4}, .scale = 0.5};
    assert_ok(cb_plan_from_pack_for(&plan, pack, &transform, &options));
    cb_pack_close(pack);
    cb_device_close(other);
    ck_assert_int_eq(cb_plan_origin(plan, 1), CB_ORIGIN_PACK);
    ck_assert_uint_eq(cb_plan_workspace(plan), 288);

    float data[12] = {2, 4, 6, 8, 0, 0, 0, 0, -2, -4, -6, -8};
    void *in = NULL, *out = NULL, *work = NULL;
    assert_ok(cb_allocate(device, &in, sizeof data));
    assert_ok(cb_allocate(device, &out, sizeof data));
    assert_ok(cb_allocate(device, &work, 512));
    assert_ok(cb_upload(device, in, data, sizeof data, NULL));
    assert_fails(cb_execute(plan, in, out, 3, NULL), CB_ERROR_INPUT, "needs a workspace");
    assert_ok(cb_execute_with(plan, &(cb_execution){sizeof(cb_execution), in, out, 3, .workspace = work}));
    assert_ok(cb_download(device, data, out, sizeof data, NULL));
    ck_assert(memcmp(data, (float[]){2, 4, 103, 204, 1, 2, 100, 200, 0, 0, 97, 196}, sizeof data) == 0);
    cb_free(device, in);
    cb_free(device, out);
    cb_free(device, work);
    cb_plan_destroy(plan);
    cb_device_close(device);
}
END_TEST

START_TEST(a_base_matrix_is_not_kept)
{
    cb_pack *pack = open_pack();
    cb_plan *plan = NULL;
    const cb_transform transform = {sizeof transform, "wht", .n = {8}, .words = "base=++-+"};
    assert_fails(cb_plan_from_pack(&plan, pack, "wht n=8 base=++-+", NULL), CB_ERROR_NOT_FOUND, "++-+");
    assert_fails(cb_plan_from_pack_for(&plan, pack, &transform, NULL), CB_ERROR_NOT_FOUND, "++-+");
    ck_assert_uint_eq(cb_signs_keep("++-+", 2)->users, 1);
    cb_pack_close(pack);
}
END_TEST

START_TEST(finds_the_nearest_entry_or_lists_them)
{
    static const char *const cases[][2] = {
        {"wht n=4 scale=3 batch=20", "batch=4]"},
        {"wht n=4 scale=3 batch=200", "batch=1000]"},
        {"wht n=4 scale=3", "batch=1000]"},
        {"# one\nWHT N = 8 batch=1\n", "batch=1]"},
        {"wht n=8 batch=2", "n=8]"},
    };
    cb_pack *pack = open_pack();
    cb_plan *plan = NULL;
    setenv("CBGEN_RECORD", test_path("record"), 1);
    assert_fails(cb_plan_from_pack(&plan, pack, "fft n=64", NULL), CB_ERROR_NOT_FOUND,
                 "\"fft n=64\" for host");
    assert_contains(cb_error_message(), "sm_90: fft n=64");
    assert_fails(cb_plan_from_pack(&plan, pack, "FFT n=2^6", NULL), CB_ERROR_NOT_FOUND, "host: wht n=8");
    ck_assert(cb_file_holds(test_path("record"), "fft n=64\n\n", 10));
    setenv("CBGEN_RECORD", test_path("missing/record"), 1);
    assert_fails(cb_plan_from_pack(&plan, pack, "wht n=8", NULL), CB_ERROR_IO, "CBGEN_RECORD");
    unsetenv("CBGEN_RECORD");

    for (size_t i = 0; i < sizeof cases / sizeof *cases; i++) {
        assert_ok(cb_plan_from_pack(&plan, pack, cases[i][0], NULL));
        assert_contains(cb_plan_mapping(plan, 1), cases[i][1]);
        cb_plan_destroy(plan);
    }
    const cb_plan_options tuned = {sizeof tuned, .flags = CB_PLAN_TUNED_ONLY};
    assert_fails(cb_plan_from_pack(&plan, pack, "wht n=8", &tuned), CB_ERROR_NOT_FOUND, "the model's");
    assert_fails(cb_plan_from_pack(&plan, pack, "wht n=8\npass Us=3", NULL), CB_ERROR_INPUT, "problem alone");
    ck_assert_ptr_null(plan);
    cb_pack_close(pack);
}
END_TEST

START_TEST(options_are_checked)
{
    cb_plan_options given = {sizeof given, .source = "\xef\xbb\xbf// mine"}, read;
    setenv("CBGEN_DEVICE", "host", 1);
    assert_ok(cb_plan_options_read(&read, &given));
    ck_assert_str_eq(read.source, "// mine");
    cb_device_close(read.device);
    given.flags = 64;
    assert_fails(cb_plan_options_read(&read, &given), CB_ERROR_INPUT, "flags");
}
END_TEST

START_TEST(struct_means_its_text)
{
    const char text[] =
        "ntt n=16 type=u64 modulus=97 dir=inverse in=bitrev wrap=negacyclic batch=3,2 istride=-1 "
        "idist=40,20 ostride=6 odist=2,1 norm=none";
    cb_transform transform = {sizeof transform,
                              "ntt",
                              "u64",
                              "none",
                              {16},
                              {3, 2},
                              {-1},
                              {6},
                              {40, 20},
                              {2, 1},
                              97,
                              .flags = CB_INVERSE | CB_IN_BITREV,
                              .words = "wrap=negacyclic"};
    static cb_problem parsed, converted;
    assert_ok(cb_problem_parse(&parsed, text, strlen(text)));
    assert_ok(cb_problem_from_transform(&converted, &transform));
    ck_assert(memcmp(&parsed, &converted, sizeof parsed) == 0);
    transform.n[2] = 4;
    assert_fails(cb_problem_from_transform(&converted, &transform), CB_ERROR_INPUT, "after a zero");
}
END_TEST

START_TEST(recipes_are_checked_on_reading)
{
    cb_recipe recipe = make_recipe("pass", false), read;
    uint32_t *const fields[] = {&recipe.round, &recipe.launches[1].threads, &recipe.launches[1].cluster,
                                &recipe.launches[1].tiles};
    cb_buffer bytes = {0};
    cb_recipe_write(&bytes, &recipe);
    for (size_t size = 0; size <= bytes.size + 1; size++) {
        ck_assert_int_eq(cb_recipe_read(&read, bytes.data, size),
                         size == bytes.size ? CB_OK : CB_ERROR_INPUT);
        cb_recipe_free(&read);
    }
    for (size_t i = 0; i < sizeof fields / sizeof *fields; i++) {
        const uint32_t kept = *fields[i];
        *fields[i] = 0;
        cb_buffer_free(&bytes);
        cb_recipe_write(&bytes, &recipe);
        assert_fails(cb_recipe_read(&read, bytes.data, bytes.size), CB_ERROR_INPUT, "empty");
        *fields[i] = kept;
    }
    recipe.table_bytes = 4;
    assert_fails(cb_recipe_check(&recipe), CB_ERROR_INPUT, "tables");
    cb_buffer_free(&bytes);
    cb_recipe_free(&recipe);
}
END_TEST

START_TEST(damage_is_found)
{
    cb_recipe recipe = make_recipe("pass Us=2", false);
    cb_buffer body = {0};
    add(&body, 90, "fft n=4096", &recipe);
    cb_buffer file = seal(&body);
    cb_pack *pack = NULL;
    for (size_t at = 0; at < file.size; at++) {
        assert_fails(cb_pack_open_memory(&pack, file.data, at), CB_ERROR_INPUT,
                     at < 8 ? "not a" : "truncated");
        file.data[at] ^= 2;
        assert_fails(cb_pack_open_memory(&pack, file.data, file.size), CB_ERROR_INPUT,
                     at == 8 ? "format 3" : "pack");
        file.data[at] ^= 2;
    }
    assert_fails(cb_pack_open(&pack, test_path("missing")), CB_ERROR_INPUT, "No such file");
    cb_buffer_free(&file);
    cb_recipe_free(&recipe);
}
END_TEST

void add_tests(TCase *tests)
{
    tcase_add_test(tests, plan_outlives_its_pack_and_device);
    tcase_add_test(tests, a_base_matrix_is_not_kept);
    tcase_add_test(tests, finds_the_nearest_entry_or_lists_them);
    tcase_add_test(tests, options_are_checked);
    tcase_add_test(tests, struct_means_its_text);
    tcase_add_test(tests, recipes_are_checked_on_reading);
    tcase_add_test(tests, damage_is_found);
}
