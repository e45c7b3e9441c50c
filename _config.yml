title: Polygenic risk that knows when it is unsure
author: the mccprs maintainers
copyright: "2027"
only_build_toc_files: true
exclude_patterns: [".*", _build, src, tests, benchmarks, data_manifest, "notebooks/*.py"]
bibtex_bibfiles: [book/references.bib]

# `mccprs build` runs the notebooks itself, in parallel, and switches this off.
execute:
  execute_notebooks: force
  timeout: 1800
  stderr_output: remove

parse:
  # No linkify and no substitutions: a study's names must stay plain text.
  myst_enable_extensions: [colon_fence, dollarmath, deflist]

launch_buttons:
  binderhub_url: ""

sphinx:
  recursive_update: true
  extra_extensions:
    - sphinx-mathjax-offline
    - sphinx.ext.autodoc
    - sphinx.ext.napoleon
    - mccprs.book.glossary_links
    - mccprs.book.sphinx_extension
    - mccprs.book.distribution
  config:
    html_static_path: [book/_static]
    html_css_files: [book.css]
    html_js_files: [book.js]
    html_show_copyright: false
    html_context:
      default_mode: auto
    html_theme_options:
      navbar_persistent: []
    # In a block that shows a terminal, Copy takes the commands alone.
    copybutton_prompt_text: "$ "
    copybutton_line_continuation_character: "\\"
    default_role: code
    autodoc_typehints: none
    autodoc_member_order: bysource
    toc_object_entries: false
    bibtex_reference_style: author_year
    myst_heading_anchors: 3
    nb_render_markdown_format: myst
    nb_execution_raise_on_error: true
