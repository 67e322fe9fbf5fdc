from workbench.model.split import Split


def test_splits_with_distinct_nan_objects_are_equal_and_hash_alike():
    first, second = (Split(1, threshold=2.5, upper=float("nan")) for _ in range(2))
    assert first == second and len({first, second}) == 1
    assert first != Split(1, threshold=2.5, upper=3.0) and first != Split(1, threshold=2.0)
