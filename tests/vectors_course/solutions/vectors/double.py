from grader.authoring import mistake


def double(x):
    return 2 * x


@mistake(credit=0.25)
def squares(x):
    """You square each entry. Doubling multiplies it by 2."""
    return x**2
