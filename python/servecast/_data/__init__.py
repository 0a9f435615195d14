"""The parts of `servecast data` that read Parquet: import and audit."""
