"""Where the hook points are, in each version of TensorFlow and Keras."""

from __future__ import annotations

from typing import NamedTuple


class Point(NamedTuple):
    """Something to hook. `places` are "module:attribute" alternatives; each one that exists is hooked."""

    places: tuple[str, ...]
    # Importing one of these packages without finding any place is a fault of each area that hooks it.
    expected_in: tuple[str, ...] = ("tensorflow",)


_PYTHON = "tensorflow.python."
_SESSION = _PYTHON + "client.session:"
_OPS = _PYTHON + "framework.ops:"

SESSION_INIT = Point((_SESSION + "BaseSession.__init__",))
SESSION_CLOSE = Point((_SESSION + "BaseSession.close",))
SESSION_RUN = Point((_SESSION + "BaseSession._do_run",))
SESSION_RESULTS = Point((_SESSION + "_FetchHandler.build_results",))
SESSION_MAKE_CALLABLE = Point((_SESSION + "BaseSession.make_callable",))
SESSION_CALLABLE = Point((_SESSION + "BaseSession._Callable.__call__",))
SESSION_CALLABLE_INIT = Point((_SESSION + "BaseSession._Callable.__init__",))
GRAPH_IMPORT = Point((_OPS + "Graph._add_new_tf_operations",))

_CONTEXT = _PYTHON + "eager.context:"
# 1.15 loads this module twice, under two names.
_OLD_API = (_PYTHON + "pywrap_tensorflow:", "tensorflow_core.python.pywrap_tensorflow:")
_EAGER_API = (_PYTHON + "pywrap_tfe:", *_OLD_API)
KERAS_PACKAGES = ("keras", "tf_keras")

CONTEXT_READY = Point((_CONTEXT + "Context._initialize_logical_devices",))
DEVICE_SCOPE = Point((_CONTEXT + "_EagerDeviceContext.__enter__",))
EAGER_OP = Point(tuple(api + "TFE_Py_FastPathExecute" for api in _EAGER_API))
EAGER_OP_FALLBACK = Point(tuple(api + "TFE_Py_Execute" for api in _EAGER_API))
COLLECTION_ON, COLLECTION_OFF = (
    [Point((f"{_CONTEXT}Context.{switch}_{what}",)) for what in ("graph_collection", "run_metadata")]
    for switch in ("enable", "disable")
)
NEW_SESSION = Point(tuple(api + "TF_NewSessionRef" for api in (_PYTHON + "client.pywrap_tf_session:", *_OLD_API)))
NEW_CONTEXT = Point(tuple(api + "TFE_NewContext" for api in _EAGER_API))
LIST_DEVICES = Point((_PYTHON + "client.device_lib:list_local_devices",))
SET_INTRA_THREADS = Point((_CONTEXT + "Context.intra_op_parallelism_threads",))
SET_INTER_THREADS = Point((_CONTEXT + "Context.inter_op_parallelism_threads",))
SET_VARIABLE = Point(("os:_Environ.__setitem__",))
OP_ERROR = Point((_PYTHON + "framework.errors_impl:OpError.__init__",))
OP_ERROR_FREED = Point((_PYTHON + "framework.errors_impl:OpError.__del__",))
FUNCTION_CALL = Point(
    (
        _PYTHON + "eager.polymorphic_function.concrete_function:ConcreteFunction._call_flat",
        _PYTHON + "eager.polymorphic_function.monomorphic_function:ConcreteFunction._call_flat",
        _PYTHON + "eager.function:ConcreteFunction._call_flat",
    ),
)
CLEAR_SESSION = Point(
    (
        "keras.src.backend.common.global_state:clear_session",
        *(f"{package}{layer}.backend:clear_session" for package in KERAS_PACKAGES for layer in (".src", "")),
        _PYTHON + "keras.backend:clear_session",
    ),
    expected_in=(),
)

_POLYMORPHIC = _PYTHON + "eager.polymorphic_function."
FUNCTION_INIT = Point(
    (_POLYMORPHIC + "polymorphic_function:Function.__init__", _PYTHON + "eager.def_function:Function.__init__"),
)
FUNCTION_TRACE = Point(
    (
        _POLYMORPHIC + "tracing_compilation:_create_concrete_function",
        _POLYMORPHIC + "tracing_compiler:TracingCompiler._create_concrete_function",
        _PYTHON + "eager.function:Function._create_graph_function",
    ),
)

_DATASETS, _ITERATORS = _PYTHON + "data.ops.dataset_ops:", _PYTHON + "data.ops.iterator_ops:"
_OWNED = (_ITERATORS + "OwnedIterator.", _ITERATORS + "IteratorV2.")
DATASET_INIT = Point((_DATASETS + "DatasetV2.__init__",))
ITERATOR_INIT = Point(tuple(owner + "_create_iterator" for owner in _OWNED))
ITERATOR_NEXT = Point(tuple(owner + name for owner in _OWNED for name in ("_next_internal", "get_next_as_optional")))
GRAPH_ITERATOR = Point(tuple(f"{_DATASETS}DatasetV1._make_{kind}_iterator" for kind in ("one_shot", "initializable")))
ITERATOR_INITIALIZER = Point((_ITERATORS + "Iterator.make_initializer",))

_KERAS_2 = ("keras.src.", "keras.", "tf_keras.src.", _PYTHON + "keras.")
_MODEL_CLASSES = (
    "keras.src.backend.tensorflow.trainer:Trainer.",
    "keras.src.backend.tensorflow.trainer:TensorFlowTrainer.",
    *(root + "engine.training:Model." for root in _KERAS_2),
    *(root + "engine.training_v1:Model." for root in _KERAS_2),
)
# Not the constructor, whose signature Keras inspects.
MODEL_INIT = Point(
    (
        "keras.src.trainers.trainer:BaseTrainer.__init__",
        "keras.src.trainers.trainer:Trainer.__init__",
        *(root + "engine.training:Model._init_batch_counters" for root in _KERAS_2),
        _PYTHON + "keras.engine.network:Network._base_init",
    ),
    KERAS_PACKAGES,
)
MODEL_CALL = Point(
    (
        "keras.src.layers.layer:Layer.__call__",
        *(root + "engine.training:Model.__call__" for root in _KERAS_2[:-1]),
        _PYTHON + "keras.engine.base_layer:Layer.__call__",
    ),
    expected_in=(),
)
MODEL_METHODS = {
    name: Point(tuple(owner + name for owner in _MODEL_CLASSES), expected_in=())
    for name in ("fit", "evaluate", "predict", "train_on_batch", "test_on_batch", "predict_on_batch")
}
LOAD_WEIGHTS = Point(
    tuple(owner + "load_weights" for owner in ("keras.src.models.model:Model.", *_MODEL_CLASSES)),
    expected_in=(),
)
LOAD_MODEL = Point(
    tuple(f"{root}saving.{module}:load_model" for root in _KERAS_2 for module in ("saving_api", "save")),
    expected_in=(),
)
RESTORE_CHECKPOINT = Point(
    tuple(
        f"{_PYTHON}{module}:Checkpoint.{name}"
        for module in ("checkpoint.checkpoint", "training.tracking.util")
        for name in ("restore", "read")
    ),
    expected_in=(),
)
LOAD_SAVED_MODEL = Point((_PYTHON + "saved_model.load:load",))

COMPILE_MODEL = Point(
    (
        *(f"keras.src.trainers.trainer:{name}.compile" for name in ("BaseTrainer", "Trainer")),
        *(owner + "compile" for owner in _MODEL_CLASSES),
    ),
    expected_in=(),
)
# In graph mode, a fit validates by calling its own loop again, and only that call goes through this name.
GRAPH_VALIDATION = Point(
    tuple(
        f"{root}engine.training_{kind}{version}:model_iteration"
        for root in _KERAS_2
        for kind in ("arrays", "generator")
        for version in ("", "_v1")
    ),
    expected_in=(),
)
CALLBACK_LIST_INIT = Point(
    (
        "keras.src.callbacks.callback_list:CallbackList.__init__",
        *(root + "callbacks:CallbackList.__init__" for root in _KERAS_2),
    ),
    expected_in=(),
)
SAVE = Point(
    (
        *(
            owner + name
            for owner in ("keras.src.models.model:Model.", _PYTHON + "keras.engine.network:Network.", *_MODEL_CLASSES)
            for name in ("save", "save_weights", "export")
        ),
        *(f"{root}saving.{module}:save_model" for root in _KERAS_2 for module in ("saving_api", "save")),
        *(
            f"{_PYTHON}{module}:Checkpoint.{name}"
            for module in ("checkpoint.checkpoint", "training.tracking.util")
            for name in ("save", "write")
        ),
        *(f"{_PYTHON}{folder}.checkpoint_management:CheckpointManager.save" for folder in ("checkpoint", "training")),
        _PYTHON + "training.saver:Saver.save",
        _PYTHON + "saved_model.save:save",
    )
)
WRITE_SUMMARY = Point(
    (
        *(_PYTHON + "ops.summary_ops_v2:" + name for name in ("write", "ResourceSummaryWriter.flush")),
        _PYTHON + "summary.writer.writer:SummaryToEventTransformer.add_summary",
        _PYTHON + "summary.writer.writer:FileWriter.flush",
    )
)

# The calls that a program makes, with all the Python code around the runtime's own.
PUBLIC_SESSION_RUN = Point((_SESSION + "BaseSession.run",))
PUBLIC_FUNCTION_CALL = Point(tuple(place.replace("__init__", "__call__") for place in FUNCTION_INIT.places))
PUBLIC_CONCRETE_CALL = Point(tuple(place.replace("_call_flat", "__call__") for place in FUNCTION_CALL.places))
RUN_FUNCTIONS_EAGERLY = Point(
    (_POLYMORPHIC + "eager_function_run:run_functions_eagerly", _PYTHON + "eager.def_function:run_functions_eagerly")
)
START_PROFILER = Point(
    (
        *(f"{_PYTHON}profiler.profiler_v2:{name}" for name in ("start", "warmup")),
        _PYTHON + "eager.profiler:start",
    ),
    expected_in=(),
)
START_PROFILER_SERVER = Point((_PYTHON + "profiler.profiler_v2:start_server",), expected_in=())
_LAYER_CLASSES = ("keras.src.layers.layer:Layer.", *(root + "engine.base_layer:Layer." for root in _KERAS_2))
LAYER_INIT = Point(tuple(owner + "__init__" for owner in _LAYER_CLASSES), expected_in=())
LAYER_CALL = Point(tuple(owner + "__call__" for owner in _LAYER_CLASSES), expected_in=())
PYTHON_OP_CALL = Point((_PYTHON + "ops.script_ops:FuncRegistry.__call__",))
TO_TENSOR = Point((_PYTHON + "framework.constant_op:convert_to_eager_tensor",))
# `convert_to_tensor` first searches a list for tensors, which takes longer than converting its numbers.
SEARCH_LIST = Point((_PYTHON + "ops.array_ops:_should_not_autopack",), expected_in=())
# Every way of reading a tensor's value goes through the first. The second also copies it.
READ_TENSOR = Point((_OPS + "_EagerTensorBase._numpy", _OPS + "EagerTensor._numpy"))
COPY_TENSOR = Point((_OPS + "_EagerTensorBase.numpy",))
SET_DTYPE = {
    "set_global_policy": Point(
        (
            "keras.src.dtype_policies.dtype_policy:set_dtype_policy",
            *(root + "mixed_precision.policy:set_global_policy" for root in _KERAS_2),
        ),
        expected_in=(),
    ),
    "set_floatx": Point(
        ("keras.src.backend.config:set_floatx", *(root + "backend_config:set_floatx" for root in _KERAS_2)),
        expected_in=(),
    ),
}
# A layer's constructor passes its `dtype` to this.
LAYER_DTYPE = Point(
    ("keras.src.dtype_policies:get", *(owner + "_set_dtype_policy" for owner in _LAYER_CLASSES)), expected_in=()
)
TAPE_GRADIENT = Point((_PYTHON + "eager.backprop:GradientTape.gradient",))
APPLY_GRADIENTS = Point(
    (
        "keras.src.optimizers.base_optimizer:BaseOptimizer.apply",
        *(root + "optimizers.optimizer:Optimizer.apply_gradients" for root in _KERAS_2),
        *(root + "optimizer_v2.optimizer_v2:OptimizerV2.apply_gradients" for root in _KERAS_2),
    ),
    expected_in=(),
)

LIST_PHYSICAL_DEVICES = Point((_CONTEXT + "Context._initialize_physical_devices",))
START_PROGRAM = Point(("subprocess:Popen._execute_child",), expected_in=())
SETTERS = {
    "set_memory_growth": Point((_CONTEXT + "Context.set_memory_growth",)),
    "set_visible_devices": Point((_CONTEXT + "Context.set_visible_devices",)),
    "set_logical_device_configuration": Point(
        tuple(f"{_CONTEXT}Context.set_{kind}_device_configuration" for kind in ("logical", "virtual"))
    ),
    "set_intra_op_parallelism_threads": SET_INTRA_THREADS,
    "set_inter_op_parallelism_threads": SET_INTER_THREADS,
}

FAULT_HANDLER_SWITCH = Point(("faulthandler:enable", "faulthandler:disable"), expected_in=())
FAULT_HANDLER_STATE = Point(("faulthandler:is_enabled",), expected_in=())
