#include "session.h"

#include "error.h"
#include "file.h"
#include "jit.h"
#include "pack.h"

#include <strings.h>

bool cli_session_emulates(const cli_session *session)
{
    const char *name = session->device_name ? session->device_name : cb_environment("CBGEN_DEVICE");
    return name && !strcasecmp(name, "host");
}

cb_status cli_session_open(cli_session *session)
{
    if (session->pack_path)
        CB_TRY(cb_pack_open(&session->pack, session->pack_path));
    return cb_device_open(&session->device, session->device_name);
}

void cli_session_close(cli_session *session)
{
    cb_pack_close(session->pack);
    cb_device_close(session->device);
    session->pack = NULL;
    session->device = NULL;
}

cb_status cli_session_plan(const cli_session *session, const cb_descriptor *request, cb_plan **plan)
{
    const cb_plan_options options = {
        .size = sizeof options, .device = session->device, .flags = session->flags};
    if (session->pack)
        return cb_pack_plan(plan, session->pack, &request->problem, &options);
    return cb_plan_from_descriptor(plan, request, &options);
}

const char *cli_origin_name(cb_origin origin)
{
    static const char *const names[] = {[CB_ORIGIN_NONE] = "",
                                        [CB_ORIGIN_GIVEN] = "given",
                                        [CB_ORIGIN_TUNED] = "tuned",
                                        [CB_ORIGIN_MODEL] = "model",
                                        [CB_ORIGIN_PACK] = "pack"};
    return names[origin];
}
