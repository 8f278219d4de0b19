"""Imports the modules of --preload, and stops the interpreter until its program has arrived.

Python runs this as it starts, before it opens the program. So the program is run by the
interpreter itself, as in a cold start, and no frame of this file is in its tracebacks.
"""

import _io
import _signal
import _weakref
import atexit
import gc
import os
import sys

Module = type(sys)
LAST_MODULE = Module("agentrun_thaw")
WORKDIR = os.getcwd() + "/"
PRELOADED = set()


class Recorder:
    """An import hook that only notes each name that is looked for, found or not."""

    def __init__(self) -> None:
        self.names = {name.partition(".")[0] for name in sys.modules}

    def find_spec(self, name: str, *_rest: object) -> None:
        self.names.add(name.partition(".")[0])


def flush(file: _io._IOBase) -> bool:
    """A collection may close a file before the buffer that lies over it."""
    try:
        file.flush()
        return file.writable()
    except Exception:
        return False


def new_modules() -> "list[str]":
    """The program's own, found without touching the others, whose pages a fork would copy."""
    names = []
    for name in reversed(sys.modules) if sys.version_info >= (3, 8) else list(sys.modules)[::-1]:
        if name in PRELOADED:
            break
        names.append(name)
    return ["__main__", *reversed(names)]


class Thaw:
    """Collects the frozen objects too, if one of them still holds the program's variables or files.

    Python drops this just after the collection that should have freed those, as the first of the
    modules that are left.
    """

    def __init__(self) -> None:
        files = [each for each in gc.get_objects() if issubclass(type(each), _io._IOBase)]
        self.marks = [_weakref.ref(file) for file in files if flush(file)]
        for name in new_modules():
            module = sys.modules.get(name)
            variables = vars(module) if type(module) is Module else {}
            if name == "__main__" or str(variables.get("__file__")).startswith(WORKDIR):
                variables["__mark__"] = mark = Module("mark")
                self.marks.append(_weakref.ref(mark))

    def is_needed(self) -> bool:
        return any(mark() for mark in self.marks)

    def __del__(self) -> None:
        if self.is_needed():
            gc.unfreeze()
            gc.collect()


def arm_thaw(ending: "object") -> None:
    names = new_modules()
    LAST_MODULE.thaw = Thaw()
    sys.modules[LAST_MODULE.__name__] = LAST_MODULE
    if ending:
        ending.exit_early(names, LAST_MODULE.thaw.is_needed)


def freeze() -> None:
    """Spares the collections at the exit, which for pandas would take a fifth of a cold run."""
    PRELOADED.update(set(sys.modules) - {"__main__"})
    gc.collect()
    gc.freeze()
    variables = vars(sys.modules["__main__"])
    sys.modules["__main__"] = Module("__main__")  # The old one is frozen.
    vars(sys.modules["__main__"]).update(variables)


def remove_traces() -> None:
    here, _, rest = os.environ.pop("PYTHONPATH").partition(":")
    if rest:
        os.environ["PYTHONPATH"] = rest
    sys.path.remove(here)
    sys.path_importer_cache.pop(here, None)
    del sys.modules[__name__]


def preload(modules: "list[str]") -> "set[str]":
    recorder = Recorder()
    sys.meta_path.insert(0, recorder)
    for name in [__name__, *modules]:  # First the sitecustomize that this one hides.
        try:
            __import__(name)
        except BaseException as error:
            if not (isinstance(error, ImportError) and error.name == name == __name__):
                print(f"import {name}: {type(error).__name__}: {error}", file=sys.stderr)
                os._exit(1)
    sys.meta_path.remove(recorder)
    return recorder.names


def hides_a_module(folder: str, names: "set[str]", depth: int = 3) -> bool:
    """Any folder that is no package may be put on sys.path."""
    for entry in list(os.scandir(folder)):
        stem, _, suffix = entry.name.partition(".")
        is_folder = entry.is_dir(follow_symlinks=False)
        is_package = os.path.exists(f"{entry.path}/__init__.py")
        if stem in names and (is_package or suffix.endswith(("py", "pyc", "so"))):
            return True
        if stem == "matplotlibrc" and "matplotlib" in names:
            return True
        if is_folder and stem and not is_package and depth > 0 and os.access(entry, os.R_OK):
            if hides_a_module(entry.path, names, depth - 1):
                return True
    return False


def wait_for_program() -> None:
    modules = os.environ.pop("AGENTRUN_PRELOAD").replace(",", " ").split()
    setting = os.environ.pop("AGENTRUN_TEMPLATE", None)
    if setting:
        import agentrun_template as template

        del sys.modules[template.__name__]
    remove_traces()
    environment = dict(os.environ)
    ending = setting and template.Ending()
    atexit.register(arm_thaw, ending)  # Before any other, to be called after them.
    names = preload(modules)
    freeze()
    if setting:
        template.serve(setting, WORKDIR)
    else:
        os.kill(os.getpid(), _signal.SIGSTOP)

    for folder, finder in list(sys.path_importer_cache.items()):  # The request may have made it.
        if finder is None or f"{folder}/".startswith(WORKDIR):
            del sys.path_importer_cache[folder]
    if hides_a_module(".", names):
        with open("/proc/self/cmdline", "rb") as command:
            os.execve(sys.executable, command.read().split(b"\0")[:-1], environment)
    if ending:
        ending.watch()
    if __name__ not in sys.modules:
        raise ImportError(name=__name__)  # What Python expects where there is none.


wait_for_program()
