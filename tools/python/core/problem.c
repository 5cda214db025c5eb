/* Tells Python what arrays a problem needs, so that it has no parser of its own. */
#include "core.h"

#include "base/base.h"
#include "mapping/mapping.h"
#include "problem/keys.h"

static PyObject *tuple_of(const int64_t *first, const int64_t *numbers, unsigned count)
{
    PyObject *tuple = PyTuple_New(count + (first != NULL));
    for (unsigned i = 0; tuple && i < count + (first != NULL); i++) {
        PyObject *number = PyLong_FromLongLong(!first ? numbers[i] : i ? numbers[i - 1] : *first);
        if (!number || PyTuple_SetItem(tuple, i, number) < 0)
            Py_CLEAR(tuple);
    }
    return tuple;
}

/* To Python an array's frames are one more axis. */
static PyObject *describe_array(const cb_problem *problem, const cb_side *array, bool framed, bool stepped,
                                bool spaced)
{
    const int64_t frames = (int64_t)cb_frame_count(problem);
    return Py_BuildValue(
        "(sNNNNNN)", cb_type_name(array->type), PyBool_FromLong(cb_is_complex(problem) && !array->real),
        tuple_of(framed ? &frames : NULL, (const int64_t *)array->length, problem->rank),
        tuple_of(framed ? &array->frame_dist : NULL, array->stride, problem->rank),
        tuple_of(NULL, array->dist, problem->batch_rank), PyBool_FromLong(stepped), PyBool_FromLong(spaced));
}

static PyObject *describe_side(const cb_problem *problem, const cb_side *side)
{
    return describe_array(problem, side, *problem->hop && !side->signal, cb_side_has_step(problem, side),
                          false);
}

/* In the order of core.run, with None for those that the problem lacks. */
static PyObject *describe_operands(const cb_problem *problem)
{
    PyObject *all = PyTuple_New(CB_OPERANDS);
    for (cb_operand i = 0; all && i < CB_OPERANDS; i++) {
        const cb_operand_use use = cb_operand_of(problem, i < CB_IVECTOR_OPERAND ? 1 - i : i);
        cb_side array = {use.type, .real = !use.is_complex, .frame_dist = use.frame_dist};
        memcpy(array.length, use.length, sizeof use.length);
        memcpy(array.stride, use.stride, sizeof use.stride);
        memcpy(array.dist, use.dist, sizeof use.dist);
        PyObject *one = !use.place ? Py_NewRef(Py_None)
                                   : describe_array(problem, &array, use.frame_dist, use.place == CB_AT_STEPS,
                                                    use.has_strides || use.has_dists);
        if (!one || PyTuple_SetItem(all, i, one) < 0)
            Py_CLEAR(all);
    }
    return all;
}

/* In the same order, the elements from one limb's to the next, or zero. */
static PyObject *limb_distances(const cb_problem *problem)
{
    int64_t distances[CB_OPERANDS];
    for (cb_operand i = 0; i < CB_OPERANDS; i++) {
        const cb_operand_use use = cb_operand_of(problem, i < CB_IVECTOR_OPERAND ? 1 - i : i);
        distances[i] = use.by_limb ? (int64_t)use.extent : 0;
    }
    return tuple_of(NULL, distances, CB_OPERANDS);
}

static PyObject *take_text(cb_buffer *text)
{
    PyObject *result =
        text->failed ? PyErr_NoMemory() : PyUnicode_FromStringAndSize(text->data, (Py_ssize_t)text->size);
    cb_buffer_free(text);
    return result;
}

/* The descriptor with a signed input type, where that would change what a kernel does; else None. */
static PyObject *for_signed(cb_descriptor descriptor)
{
    cb_problem *problem = &descriptor.problem;
    const cb_type type = problem->in.type;
    if (!problem->limbs || problem->reduced || cb_side_has_step(problem, &problem->in) ||
        (type != CB_U32 && type != CB_U64))
        Py_RETURN_NONE;
    cb_buffer text = {0};
    problem->in.type = type == CB_U32 ? CB_I32 : CB_I64;
    cb_problem_print(&text, problem);
    cb_print(&text, "\n");
    cb_mapping_print(&text, &descriptor.mapping);
    return take_text(&text);
}

/* The canonical word, or an empty string. */
static PyObject *quantization(const cb_problem *problem)
{
    cb_buffer text = {0};
    cb_print_quantization(&text, problem);
    return take_text(&text);
}

PyObject *core_describe(PyObject *Py_UNUSED(module), PyObject *arguments)
{
    typedef unsigned long long count;
    const char *text = NULL, *file = NULL;
    Py_ssize_t size = 0;
    if (!PyArg_ParseTuple(arguments, "s#|z", &text, &size, &file))
        return NULL;
    cb_descriptor descriptor;
    const cb_status status = cb_descriptor_parse(&descriptor, text, (size_t)size, file);
    if (status != CB_OK)
        return core_raise(status);
    cb_problem unframed = descriptor.problem;
    cb_remove_frames(&unframed);
    const cb_problem *problem = &unframed;
    PyObject *described = Py_BuildValue(
        "{sNsNsKsIsIsKsNsNsNsNsNsNsN}", "quantization", quantization(problem), "batch",
        tuple_of(NULL, (const int64_t *)problem->batch, problem->batch_rank), "length",
        (count)cb_problem_length(problem), "limbs", problem->limbs, "modulus_bits", cb_modulus_bits(problem),
        "modulus", (count)problem->modulus[0].word[0], "in_place", PyBool_FromLong(problem->in_place),
        "copies_input", PyBool_FromLong(problem->copies_input), "input", describe_side(problem, &problem->in),
        "output", describe_side(problem, &problem->out), "operands", describe_operands(problem), "for_signed",
        for_signed(descriptor), "limb_distances", limb_distances(problem));
    cb_problem_release(&descriptor.problem);
    return described;
}
