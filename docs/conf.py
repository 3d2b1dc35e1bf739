"""Build with: sphinx-build -W docs docs/_build"""

import warnings

import forcefinder_lite

project = "forcefinder_lite"
release = forcefinder_lite.__version__
extensions = [
    "myst_parser",
    "sphinx.ext.autodoc",
    "sphinx.ext.napoleon",
    "sphinx_gallery.gen_gallery",
]
exclude_patterns = ["_build"]
default_role = "py:obj"

html_theme = "furo"
html_title = project
html_show_copyright = False
myst_enable_extensions = ["dollarmath"]
myst_heading_anchors = 3

autodoc_default_options = {"members": True, "member-order": "bysource"}
autodoc_typehints = "none"
napoleon_use_ivar = True

sphinx_gallery_conf = {
    "examples_dirs": "../examples",
    "gallery_dirs": "gallery",
    "filename_pattern": r"\.py$",
    "within_subsection_order": "FileNameSortKey",
    "download_all_examples": False,
    "write_computation_times": False,
    "capture_repr": (),
    "abort_on_example_error": True,
}
_quiet = forcefinder_lite.settings(progress=False)  # a bar would be printed into the gallery
_quiet.__enter__()
warnings.filterwarnings("ignore", "FigureCanvasAgg is non-interactive")
