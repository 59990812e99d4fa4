# A bundle's data.yaml can change any of these under its own `settings`.
settings:
  git_mass_deletion:
    max_files: 20
  postgres_many_rows:
    max_rows: 100
