#include "npy.h"
#include "fuzz.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    cli_array array = {0};
    if (accepted(cli_npy_parse(&array, data, size))) {
        require(array.rank <= CLI_MAX_AXES && array.data.size <= size);
        require(array.data.size == cli_array_size(&array) * array.dtype.bytes);
        require(*cli_array_shape(&array).text == '(');
    }
    cb_buffer_free(&array.data);
    return 0;
}
