"""What a pull request's report needs: trunk's share, missing jobs, loosenings and untested siblings."""
