"""Run folders: their files, their manifest, and the migrations of older formats."""
