/* The numeric values of options, spelled as in problem text. */
#include "command.h"
#include "error.h"
#include "words.h"

#include <string.h>

static cb_span value_of(const cli_call *call, unsigned option)
{
    return (cb_span){call->option[option], strlen(call->option[option])};
}

cb_status cli_option_count(const cli_call *call, unsigned option, uint64_t least, uint64_t most,
                           uint64_t *count)
{
    if (!call->option[option])
        return CB_OK;
    return cb_parse_count(call->command->options[option].name, value_of(call, option), least, most, count);
}

cb_status cli_option_positive(const cli_call *call, unsigned option, double *real)
{
    if (!call->option[option])
        return CB_OK;
    const char *name = call->command->options[option].name;
    CB_TRY(cb_parse_real(name, value_of(call, option), real));
    return *real > 0 ? CB_OK : cb_refuse("%s must be above zero", name);
}
