"""Why a finding came about: what side files and logs say. These are leads, and never change a verdict."""
