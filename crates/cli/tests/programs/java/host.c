// Embeds a JVM, and calls Java, which calls C, which calls Java.
#include "../common.h"

#include <jni.h>

static NOINLINE void call(JNIEnv *env, jclass guest, const char *name) {
    (*env)->CallStaticVoidMethod(env, guest, (*env)->GetStaticMethodID(env, guest, name, "()V"));
    CHECK(!(*env)->ExceptionCheck(env));
}

static void visit(JNIEnv *env, jclass guest) {
    call(env, guest, "inner");
    burn_ms(200);
}

int main(void) {
    JavaVMOption option = {.optionString = "-Djava.class.path=."};
    JavaVMInitArgs arguments = {.version = JNI_VERSION_1_8, .nOptions = 1, .options = &option};
    JavaVM *vm;
    JNIEnv *env;
    CHECK(JNI_CreateJavaVM(&vm, (void **)&env, &arguments) == JNI_OK);
    jclass guest = (*env)->FindClass(env, "Guest");
    JNINativeMethod method = {"visit", "()V", (void *)visit};
    CHECK(guest && (*env)->RegisterNatives(env, guest, &method, 1) == JNI_OK);
    call(env, guest, "outer");
    return (*vm)->DestroyJavaVM(vm);
}
