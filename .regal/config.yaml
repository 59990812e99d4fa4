rules:
  idiomatic:
    # A rule's folder is named for the rule; the package's fixed prefix would only add depth.
    directory-package-mismatch:
      level: ignore
  imports:
    unresolved-reference:
      level: error
      # These come from data.yaml, and the gate type-checks them at load.
      except-paths:
        - data.settings.**
