/* `cbgen run` on a device that cannot hold the file. run_test.py checks whole batches against NumPy. */
#include "base/base.h"
#include "device/device.h"
#include "run/convert.h"
#include "run/transform.h"
#include "support.h"

enum { ROWS = 301, SMALL_DEVICE = 8000 };

/* Each file has ROWS rows of 8 numbers. */
static const char *const problems[] = {
    "rfft place=in",
    "wht n=4 idist=-8 ostride=2 odist=9",
    "conv via=ntt modulus=17,97,113 filter=each",
    "wht n=16 ilen=8 type=f16 quantize=nvfp4,tiled",
};

static cb_status run_on(uint64_t device_bytes, const char *problem, cb_buffer *output)
{
    static cli_operands operands;
    operands = (cli_operands){0};
    int64_t numbers[ROWS * 8];
    test_seed(0);
    for (size_t i = 0; i < CB_COUNT(numbers); i++)
        numbers[i] = (int64_t)test_random_below(17);
    const cli_array file = {.dtype = {'i', sizeof *numbers},
                            .rank = 2,
                            .shape = {ROWS, 8},
                            .data = {.data = (char *)numbers, .size = sizeof numbers}};
    assert_ok(cli_fit(&operands.fitted, problem, &file, false));
    assert_ok(cli_convert_input(&operands.fitted.request.problem, &file, &operands.input));
    if (operands.fitted.request.problem.convolves)
        assert_ok(cli_filter_fit(&operands.filter, &operands.fitted, &file));

    cli_session session = {0};
    assert_ok(cb_device_open(&session.device, "host"));
    /* Only the emulator's own limit changes, so both runs have the same kernels. */
    ((cb_limits *)session.device->context)->memory_bytes = device_bytes;
    const cb_status status = cli_transform(&operands, &session);
    cb_buffer_append(output, operands.fitted.output.data.data, operands.fitted.output.data.size);
    cb_buffer_append(output, operands.fitted.scales.data.data, operands.fitted.scales.data.size);
    cli_operands_free(&operands);
    cli_session_close(&session);
    return status;
}

START_TEST(slices_give_the_bits_of_the_whole)
{
    cb_buffer whole = {0}, sliced = {0};
    assert_ok(run_on(cb_host_limits.memory_bytes, problems[_i], &whole));
    ck_assert_uint_gt(whole.size + sizeof(uint16_t[ROWS][8]), SMALL_DEVICE); /* with the least input */
    assert_ok(run_on(SMALL_DEVICE, problems[_i], &sliced));
    ck_assert(whole.size == sliced.size && memcmp(whole.data, sliced.data, whole.size) == 0);
    cb_buffer_free(&whole);
    cb_buffer_free(&sliced);
}
END_TEST

START_TEST(columns_must_fit_whole)
{
    cb_buffer output = {0};
    assert_fails(run_on(SMALL_DEVICE, "wht n=8 dist=1 batch=301", &output), CB_ERROR_MEMORY,
                 "the device cannot hold");
    cb_buffer_free(&output);
}
END_TEST

void add_tests(TCase *tests)
{
    tcase_add_loop_test(tests, slices_give_the_bits_of_the_whole, 0, CB_COUNT(problems));
    tcase_add_test(tests, columns_must_fit_whole);
}
