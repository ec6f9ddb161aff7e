from concurrent.futures import ThreadPoolExecutor

from threadpoolctl import threadpool_info

from cf_core.parallel import one_blas_thread


def threads():
    return [each["num_threads"] for each in threadpool_info() if each["user_api"] == "blas"]


def test_the_limit_lasts_until_the_last_of_two_visitors_is_done():
    before, first, second = threads(), one_blas_thread(), one_blas_thread()
    with ThreadPoolExecutor(1) as one, ThreadPoolExecutor(1) as other:
        one.submit(first.__enter__).result()
        other.submit(second.__enter__).result()
        one.submit(first.__exit__, None, None, None).result()
        assert min(threads()) == 1
        other.submit(second.__exit__, None, None, None).result()
        assert threads() == before
