"""Finding the groups of copies within a collection, or between two, and acting on them.

`work` takes a job through its stages. `batch` and `searches` find the pairs that `comparisons` judges.
`regrouping` turns those into groups, with `grouping` and people's `decisions`. `outcomes` then says what
becomes of each URL, for the page (`groups`), the files (`export`) and `removal` alike.
"""
