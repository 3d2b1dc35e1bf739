"""The usual recipe in PyTorch: a tanh network, a norm loss and a driver; Adam, then L-BFGS.

Run by `benchmarks.pinn`. It prints the eigenvalue that each search ends on, and its time.
"""

import json
import time

import torch

torch.set_default_dtype(torch.float64)
torch.set_num_threads(1)


def search(start, operator, fixed_ends, first_eigenvalue, alpha=20):
    torch.manual_seed(0)
    began, linear, tanh = time.perf_counter(), torch.nn.Linear, torch.nn.Tanh
    network = torch.nn.Sequential(linear(1, 32), tanh(), linear(32, 32), tanh(), linear(32, 1))
    eigenvalue = torch.tensor(float(first_eigenvalue), requires_grad=True)
    x = torch.linspace(start, 1, 200)[:, None].requires_grad_()
    above, parameters = abs(first_eigenvalue), [*network.parameters(), eigenvalue]

    def slope(values):
        return torch.autograd.grad(values.sum(), x, create_graph=True)[0]

    def closure():
        for parameter in parameters:
            parameter.grad = None
        u = network(x)
        loss = ((operator(x, u, slope) - eigenvalue * u) / above).square().mean()
        loss = loss + fixed_ends * u[[0, -1]].square().sum()
        loss = loss + 10 * (1 - u.square().mean().sqrt()) ** 2
        loss = loss + torch.exp((above - eigenvalue.abs()) / alpha)
        loss.backward()
        return loss

    adam = torch.optim.Adam(parameters, lr=1e-2)
    for _ in range(3000):
        adam.step(closure)
    torch.optim.LBFGS(parameters, max_iter=1000, line_search_fn="strong_wolfe").step(closure)
    return eigenvalue.item(), time.perf_counter() - began


results = {
    "string": search(0, lambda x, u, d: -d(d(u)), True, 400),
    "Legendre": search(-1, lambda x, u, d: d((1 - x**2) * d(u)), False, -100),
}
print(json.dumps(results))
