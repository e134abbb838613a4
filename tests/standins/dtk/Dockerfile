# A stand-in for Hygon's DTK 25.04 / vLLM 0.7.2 image. README.md says what is real and what is not.
FROM scratch
ADD rootfs.tar /
ENV PATH=/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin LANG=C.UTF-8

RUN --mount=type=secret,id=env,target=/run/builder/env \
    --mount=type=secret,id=ca.pem,target=/run/builder/ca.pem \
    --mount=type=bind,source=steps,target=/run/steps \
    sh /run/steps/step.sh sh /run/steps/install-system.sh hipcc librocthrust-dev g++ patchelf python3

# Python 3.10 in /usr/local, where the vendor has it. `import torch` needs no more than its CPU build.
RUN --mount=type=secret,id=env,target=/run/builder/env \
    --mount=type=secret,id=ca.pem,target=/run/builder/ca.pem \
    --mount=type=bind,source=steps,target=/run/steps \
    --mount=type=bind,source=local,target=/run/builder/local \
    rm -rf /usr/local/* && \
    sh /run/steps/step.sh /usr/bin/python3 /run/steps/install_toolchain.py /usr/local \
        python=3.10 "pytorch 2.5.1.* cpu_generic*" numpy=1.26 pybind11=2.13 ninja "setuptools<80"

RUN --mount=type=secret,id=env,target=/run/builder/env \
    --mount=type=secret,id=ca.pem,target=/run/builder/ca.pem \
    --mount=type=bind,source=steps,target=/run/steps \
    --mount=type=bind,source=local,target=/run/builder/local \
    --mount=type=bind,source=packages,target=/run/packages \
    sh /run/steps/step.sh env PYTHONPATH=/run/steps python3 /run/packages/assemble.py

RUN --mount=type=bind,source=fakes,target=/run/fakes sh /run/fakes/install.sh

ENV LD_LIBRARY_PATH=/opt/mpi/lib:/opt/ucx/lib
LABEL accel-builder.stand-in="dtk-25.04"
ENTRYPOINT ["/usr/bin/env"]
CMD ["/bin/bash"]
